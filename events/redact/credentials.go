package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// credentialsIn finds what is a credential beyond reasonable doubt. Every
// publish passes through it, so an ordinary uri reaches no regular expression.
func credentialsIn(text string) []span {
	return slices.Concat(passwordsInURLs(text), secretParameters(text), matches(text, credentialPatterns))
}

// pattern finds a secret as the last group that matches.
type pattern struct {
	what string
	// hint is in every match, and is quicker to look for.
	hint string
	*regexp.Regexp
}

func token(prefix, rest string) pattern {
	return pattern{"an access token", prefix, regexp.MustCompile(`\b(` + prefix + rest + `)`)}
}

var credentialPatterns = []pattern{
	{"a token of the ledger", "plt_", regexp.MustCompile(`(plt_[A-Z2-7]{26})`)},
	{"a webhook secret", "whsec_", regexp.MustCompile(`(whsec_[A-Za-z0-9+/=]{24,})`)},
	token("eyJ", `[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}`), // JSON Web Token
	token("gh", `[pousr]_[A-Za-z0-9]{36,}`),             // GitHub
	token("github_pat_", `\w{40,}`),                     // GitHub
	token("glpat-", `[\w-]{20,}`),                       // GitLab
	token("xox", `[abprs]-\d+-[\w-]{16,}`),              // Slack
	token("dapi", `[0-9a-f]{32}`),                       // Databricks
	token("AIza", `[\w-]{35}`),                          // Google
	{"a private key", "PRIVATE KEY", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----((?s:.+?))(?:-----END|$)`)},
	{"a password", "jdbc:oracle:", regexp.MustCompile(`jdbc:oracle:\w+:[\w$#]+/([^\s@:]+)@`)},
}

func matches(text string, patterns []pattern) (found []span) {
	for _, p := range patterns {
		if !strings.Contains(text, p.hint) {
			continue
		}
		for _, groups := range p.FindAllStringSubmatchIndex(text, -1) {
			for groups[len(groups)-1] < 0 {
				groups = groups[:len(groups)-2]
			}
			if start, end := groups[len(groups)-2], groups[len(groups)-1]; !isPlaceholder(text[start:end]) {
				found = append(found, span{start, end, p.what})
			}
		}
	}
	return found
}

// isPlaceholder reports whether a value only stands for a secret: it is empty, a mask or ${NAME}.
func isPlaceholder(value string) bool {
	return strings.TrimLeft(value, "*") == "" || strings.HasPrefix(value, "${")
}

var (
	// People leave "/" and "@" unescaped in passwords, and Azure's user names hold an "@".
	userinfo = regexp.MustCompile(`^(?:[^\s/:@?#\[]*:([^\s@]*(?:@[^\s/?#@]*)*)|[^\s/:?#\[]*:([^\s/@]*))@`)
	// These have a ":" before an "@" and no password: a port or a drive, an ARN,
	// an image's tag and digest, and a BigQuery table at a time.
	notUserinfo = regexp.MustCompile(`^(?:[^\s/:]*:\d*[/\\?#;,"']|arn:|[^\s@]*@(?:sha256:|-?\d+(?:-\d*)?(?:\s|$)))`)
)

// passwordsInURLs finds the password of each scheme://user:password@host.
func passwordsInURLs(text string) (found []span) {
	if !strings.Contains(text, "@") {
		return nil
	}
	offset := 0
	for rest := range strings.SplitSeq(text, "://") {
		if offset > 0 && !notUserinfo.MatchString(rest) {
			for _, place := range matches(rest, []pattern{{"a password", "@", userinfo}}) {
				found = append(found, span{offset + place.start, offset + place.end, place.what})
			}
		}
		offset += len(rest) + len("://")
	}
	return found
}

// The endings of parameter names, in lower case and without "-", "_" or ".".
var (
	secretEndings = []string{
		"password", "passwd", "passphrase", "secret", "secretkey", "secretaccesskey", "sharedaccesskey", "accountkey", "apikey",
		"accesstoken", "authtoken", "refreshtoken", "securitytoken", "sessiontoken", "privatetoken", "sastoken",
		"amzsignature", "googsignature", "osssignature", "sharedaccesssignature",
	}
	// These have harmless uses too, so they count only in a query, with a long value.
	ambiguousNames = []string{"sig", "signature", "token"}
)

// secretParameters finds NAME=secret in a query, a JDBC URL or a connection
// string. A folder such as /token=abc/ is a partition, and never counts.
func secretParameters(text string) (found []span) {
	start, end := 0, 0
	for name, equals := range assignments(text) {
		before := byte(' ')
		if equals > len(name) {
			before = text[equals-len(name)-1]
		}
		inQuery := before == '?' || before == '&' || before == ';'
		if !inQuery && before > ' ' || equals < end {
			continue
		}
		plain := strings.ToLower(separators.Replace(name))
		ambiguous := inQuery && slices.Contains(ambiguousNames, plain)
		if !ambiguous && !hasEnding(plain, secretEndings) && (!inQuery || plain != "pwd") {
			continue
		}
		start, end = valueAt(text, equals+1, inQuery)
		if !isPlaceholder(text[start:end]) && (!ambiguous || end-start >= longValueBytes) {
			found = append(found, span{start, end, fmt.Sprintf("a secret in the parameter %.40q", name)})
		}
	}
	return found
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

func hasEnding(name string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
