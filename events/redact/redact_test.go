package redact_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/partledger/partledger/events/redact"
	_ "github.com/partledger/partledger/internal/test/rapidseed"
)

// In these texts each secret stands between « and ».
var (
	credentials = []string{
		"postgres://etl:«hunter2»@db:5432/sales",
		"redis://:«hunter2»@cache",
		"postgres://etl:«p@ss:w»@db/a@b",
		"postgres://etl@server:«hunter2»@server.example/sales",
		"s3a://AKIAEXAMPLE:«ab/cd+ef»@lake/raw",
		"http://proxy:80/?next=ftp://me:«hunter2»@files/",
		"https://lake.example/a?X-Amz-Expires=60&X-Amz-Signature=«0f1e»&b=1",
		"https://lake.example/a?x-amz-security-token=«FwoG»",
		"https://lake.example/a?Expires=1&Signature=«vjbyPxybdZaNmGa%2B»",
		"https://lake.example/a?X-Goog-Signature=«0f1e»",
		"https://account.example/c/a?sv=2022-11-02&sig=«Z%2FRHIX5Xcg0Mq2rq»",
		"AccountName=a;AccountKey=«c2VjcmV0==»;EndpointSuffix=example",
		"jdbc:postgresql://db/sales?user=etl&password=«hunter2»&ssl=true",
		"jdbc:sqlserver://db:1433;user=me@corp;PWD=«hunter2»",
		"jdbc:oracle:thin:scott/«tiger»@db:1521:sales",
		"host=db password='«two words»' dbname=sales",
		"nats://«plt_ABCDEFGHIJKLMNOPQRSTUVWX27»@ledger:4222",
		"https://«ghp_" + strings.Repeat("a1", 18) + "»@git.example/a",
		"-----BEGIN RSA PRIVATE KEY-----«\nabc\ndef\n»-----END RSA PRIVATE KEY-----",
	}
	likelySecrets = []string{
		"+ LEDGER_TOKEN=«a-token-of-my-own»\n+ login «a-token-of-my-own»",
		"+ export DB_PASS='«two words»'",
		"+ STRIPE_KEY=«0123456789abcdef» ./charge",
		"+ curl -H 'Authorization: Bearer «abc»' -H 'X-Api-Key: «def»' -u me:«ghi» https://api.example",
		"+ load --db-password «hunter2» --token=«abc» --verbose",
		`401 for {"user": "me", "password": "«a\"b»"} and {'Authorization': 'Basic «bWU6»'}`,
	}
	harmless = []string{
		"s3://lake/raw/date=2026-08-02/token=0123456789abcdef0123/password=reset/a.parquet",
		"abfss://container@account.dfs.core.windows.net/a:b@c", "abfss://container@account:443/a@b",
		"ssh://git@host:22/a.git@v1", "git+ssh://git@host:org/a.git@v1", "git@host:org/a.git",
		"https://host:8443/users/me@corp", "http://[::1]:80/a@b", "file://C:/data/a@b", "mailto:me@corp",
		"docker://ubuntu:22.04@sha256:0f1e", "bigquery://project:sales.orders@-3600000",
		"s3://arn:aws:s3:us-west-2:123:accesspoint/a/b@c", "jdbc:sqlserver://db:1433;user=me@corp",
		"https://lake.example/a?versionId=3&X-Amz-Expires=60&sig=v2",
		"postgres://etl:***@db/sales", "jdbc:mysql://db/sales?password=${DB_PASSWORD}",
		"unexpected token: ')' with max_tokens=100, key=region, PWD=/home/me, TOKEN_FILE=/run/token, USE_AUTH=true",
	}
)

func withSecrets(marked string) string {
	return strings.NewReplacer("«", "", "»", "").Replace(marked)
}

func TestSecretsAreMaskedAndNothingElse(t *testing.T) {
	for _, marked := range slices.Concat(credentials, likelySecrets, harmless) {
		want := marked
		for strings.Contains(want, "«") {
			want = want[:strings.Index(want, "«")] + redact.Mask + want[strings.Index(want, "»")+len("»"):]
		}
		// A request that one server forwards to another is masked twice.
		if got := redact.Text(withSecrets(marked)); got != want || redact.Text(got) != want {
			t.Errorf("got %q, and then %q; want %q", got, redact.Text(got), want)
		}
	}
}

func TestCredentialsAreNamedButNotRepeated(t *testing.T) {
	for _, marked := range credentials {
		secret := marked[strings.Index(marked, "«")+len("«") : strings.Index(marked, "»")]
		if what := redact.Credential(withSecrets(marked)); what == "" || strings.Contains(what, secret) {
			t.Errorf("%s: got %q", marked, what)
		}
	}
	for _, text := range harmless {
		if what := redact.Credential(text); what != "" {
			t.Errorf("%s is said to hold %s", text, what)
		}
	}
}

func TestSecretsOfTheEnvironment(t *testing.T) {
	known := redact.FromEnv([]string{
		"PGPASSWORD=it's a/b", "DATABASE_URL=postgres://etl:hunter2@db", "SECRET_KEY_BASE=0f1e2d", "JOBS_AUTH=opensesame\n",
		"PWD=/home/me", "TOKEN_FILE=/run/token", "PARTITION_KEY=region", "SHORT_TOKEN=e", "USE_TOKEN=true",
	})
	const rest = " /home/me /run/token region true"
	if got := redact.Text(`it's a/b, 'it'\''s a/b', it%27s%20a%2Fb, hunter2 0f1e2d opensesame`+rest, known...); got != "***, '***', ***, *** *** ***"+rest {
		t.Errorf("got %s", got)
	}
}

func TestNoCutRevealsPartOfASecret(t *testing.T) {
	// Only the secrets hold a Z.
	const known = "ZZ-Z-ZZZ-ZZ"
	piece := rapid.SampledFrom([]string{known, " db://u:ZZZZZZ@h ", " db://u:Z@h ", " PASSWORD='ZZ ZZ' ", " plt_" + strings.Repeat("Z", 26) + " ", "é", "text", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		text, size := strings.Join(rapid.SliceOfN(piece, 0, 40).Draw(t, "pieces"), ""), rapid.IntRange(64, 200).Draw(t, "size")
		short, tail := redact.Shorten(text, size, known), redact.Tail(text, size, known)
		if strings.Contains(short+tail, "Z") || len(short) > size || !utf8.ValidString(short) || !utf8.ValidString(tail) {
			t.Fatalf("got %q and %q", short, tail)
		}
	})
}

func TestShortenKeepsTheStartAndTheEnd(t *testing.T) {
	text := "start" + strings.Repeat(".", 72) + "end"
	if got := redact.Shorten(text, 80); got != text {
		t.Errorf("at the limit: got %s", got)
	}
	if got, want := redact.Shorten(text+"!", 80), "start … "+strings.Repeat(".", 66)+"end!"; got != want {
		t.Errorf("past the limit: got %s, want %s", got, want)
	}
}

func BenchmarkCredential(b *testing.B) {
	for b.Loop() {
		redact.Credential("s3://lake/raw_events/date=2026-08-02/region=us/part-00000.parquet")
	}
}

// BenchmarkText masks texts of the largest size that are made of near misses.
func BenchmarkText(b *testing.B) {
	for _, piece := range []string{"an ordinary line: 1\n", "a://b:c", "a://b:c@", "a_key=", "?token=", " password='", "token=,", " --token", "eyJ-"} {
		text := strings.Repeat(piece, 64<<10/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				redact.Text(text)
			}
		})
	}
}
