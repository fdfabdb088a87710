# One image holds the three programs and the NATS server of docker-compose.yml.
# That server is newer than the one that ledgerd embeds, and needs a newer Go.
FROM golang:1.27.5-alpine AS nats
RUN CGO_ENABLED=0 GOBIN=/out go install -trimpath github.com/nats-io/nats-server/v2@v2.15.4

FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/...

FROM alpine:3.22.1
RUN adduser -D -H -u 65532 ledger && install -d -o ledger -g ledger /data
COPY --from=nats /out/ /usr/local/bin/
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
WORKDIR /data
ENV LEDGER_DATA=/data
CMD ["ledgerd"]
