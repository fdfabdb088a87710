# One image holds the three programs and the NATS server that they are tested with.
FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/... github.com/nats-io/nats-server/v2

FROM alpine:3.22.1
RUN adduser -D -H -u 65532 ledger && install -d -o ledger -g ledger /data
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
WORKDIR /data
ENV LEDGER_DATA=/data
CMD ["ledgerd"]
