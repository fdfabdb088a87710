package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// newS3Client takes its settings from the variables and files that the AWS tools read.
func newS3Client() (*minio.Client, *s3Transport, error) {
	profile, err := readProfile()
	if err != nil {
		return nil, nil, err
	}
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["s3.endpoint_url"], profile["endpoint_url"], "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" || endpoint.User != nil {
		return nil, nil, errors.New("the S3 endpoint, from AWS_ENDPOINT_URL or the profile, is not an address such as http://127.0.0.1:9000")
	}
	base, err := newBaseTransport(cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]))
	if err != nil {
		return nil, nil, err
	}
	options := &minio.Options{
		Creds:     credentials.New(chooseCredentials(profile)),
		Secure:    endpoint.Scheme == "https",
		Region:    cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
		Transport: &s3Transport{RoundTripper: base},
	}
	client, err := minio.New(endpoint.Host, options)
	return client, options.Transport.(*s3Transport), err
}

func newBaseTransport(caFile string) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(true)
	if err != nil || caFile == "" {
		return transport, err
	}
	pem, err := os.ReadFile(caFile)
	roots := x509.NewCertPool()
	if err == nil && !roots.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	if err != nil {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

// readProfile returns the chosen profile's settings. Those nested below "s3 =" begin with "s3.".
func readProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir() // without one there are no files to read
	name, settings := cmp.Or(os.Getenv("AWS_PROFILE"), "default"), map[string]string{}
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, InsensitiveKeys: true}, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return nil, err
		} else if err != nil {
			// The parser's message quotes the line, which may hold a secret.
			return nil, fmt.Errorf("%s has a line that is neither [PROFILE] nor NAME = VALUE", path)
		}
		for _, section := range []*ini.Section{file.Section(name), file.Section("profile " + name)} {
			for _, key := range section.Keys() {
				settings[key.Name()] = key.Value()
			}
			for _, from := range []*ini.Section{section, file.Section("services " + settings["services"])} {
				for _, line := range from.Key("s3").NestedValues() {
					key, value, _ := strings.Cut(line, "=")
					settings["s3."+strings.TrimSpace(key)] = strings.TrimSpace(value)
				}
			}
		}
	}
	if len(settings) == 0 && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE: neither the config nor the credentials file has the profile %s", name)
	}
	return settings, nil
}

var errCredentials = errors.New("no AWS credentials")

// roleTimeout bounds the wait for a role's credentials, as off AWS nothing may answer.
const roleTimeout = 5 * time.Second

// chooseCredentials picks the one source that the settings name. The library's
// own chain would hide that source's error, and go on without credentials.
func chooseCredentials(profile map[string]string) credentials.Provider {
	has := func(variables ...string) bool {
		return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
	}
	role := &credentials.IAM{Client: &http.Client{Timeout: roleTimeout}}
	switch {
	case has("AWS_ACCESS_KEY_ID"):
		return &credentials.EnvAWS{}
	case profile["role_arn"] != "":
		return named{Provider: &credentials.Static{}, refusal: errors.New(`role_arn is not read; first run: eval "$(aws configure export-credentials --format env)"`), source: "the profile"}
	case profile["aws_access_key_id"]+profile["aws_secret_access_key"] != "":
		return named{Provider: new(profileKeys), source: "the profile"}
	case cmp.Or(profile["credential_process"], profile["sso_role_name"]) != "":
		return named{Provider: &credentials.FileAWSCredentials{}, source: "the profile"}
	case has("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return named{Provider: role, source: "the container's role"}
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}
	}
	role.Endpoint = os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")
	return named{Provider: role, source: "AWS_ACCESS_KEY_ID, a profile or the instance's role (for a public bucket, set AWS_EC2_METADATA_DISABLED=true)"}
}

// named says in a provider's errors where the credentials were sought.
type named struct {
	credentials.Provider
	source string
	// refusal, if set, is why the source cannot be used.
	refusal error
}

func (n named) RetrieveWithCredContext(context *credentials.CredContext) (credentials.Value, error) {
	value, err := n.Provider.RetrieveWithCredContext(context)
	if err = cmp.Or(n.refusal, err); err != nil {
		return value, fmt.Errorf("%w from %s: %w", errCredentials, n.source, err)
	}
	return value, nil
}

// profileKeys reads the profile's keys for each request, so that a watch outlives
// their rotation. Unlike the library, it takes their names in any letter case, as the AWS tools do.
type profileKeys struct{ credentials.Static }

func (*profileKeys) IsExpired() bool { return true }

func (*profileKeys) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	profile, err := readProfile()
	value := credentials.Value{
		AccessKeyID: profile["aws_access_key_id"], SecretAccessKey: profile["aws_secret_access_key"],
		SessionToken: profile["aws_session_token"], SignerType: credentials.SignatureV4,
	}
	if err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == "") {
		err = errors.New("it needs both aws_access_key_id and aws_secret_access_key")
	}
	return value, err
}
