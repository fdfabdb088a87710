//go:build slow && linux

package faults

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/internal/test/brokertest"
)

// service is what the tests use of an entry in docker-compose.yml.
type service struct {
	Image       string
	Build       string
	Command     []string
	Environment map[string]string
	Ports       []string
	Volumes     []string
	Healthcheck struct{ Test []string }
}

func readCompose(t *testing.T) map[string]service {
	var file struct{ Services map[string]service }
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(root, "docker-compose.yml"))), &file); err != nil {
		t.Fatal(err)
	}
	return file.Services
}

var (
	variablePattern = regexp.MustCompile(`\$\{(\w+)(?::([-?])([^}]*))?\}`)
	addressPattern  = regexp.MustCompile(`(0\.0\.0\.0|127\.0\.0\.1|[a-z]+-\d):(\d+)`)
)

// host does for plain processes what Docker does for containers: it gives them
// their variables, volumes and network. Each address that one service has of
// another becomes a link, which a test can cut.
type host struct {
	t         *testing.T
	variables map[string]string
	ports     map[string]string
	links     map[[2]string]*link
	volumes   map[string]string
}

func newHost(t *testing.T) *host {
	return &host{t: t, variables: map[string]string{}, ports: map[string]string{}, links: map[[2]string]*link{}, volumes: map[string]string{}}
}

// address is where a service's port really is.
func (h *host) address(name, port string) string {
	key := name + ":" + port
	if h.ports[key] == "" {
		h.ports[key] = fmt.Sprint("127.0.0.1:", brokertest.FreePort(h.t))
	}
	return h.ports[key]
}

// translate rewrites one argument or value of a service.
func (h *host) translate(name string, s service, text string) string {
	text = addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		target, port, _ := strings.Cut(address, ":")
		if strings.Contains(target, ".") {
			return h.address(name, port)
		}
		key := [2]string{name, address}
		if h.links[key] == nil {
			h.links[key] = newLink(h.t, name, target, h.address(target, port))
		}
		return h.links[key].address
	})
	for _, volume := range s.Volumes {
		if parts := strings.Split(volume, ":"); strings.HasPrefix(strings.Trim(text, `"`), parts[1]) {
			text = strings.Replace(text, parts[1], h.volume(parts[0]), 1)
		}
	}
	return variablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variablePattern.FindStringSubmatch(reference)
		if h.variables[parts[1]] == "" {
			if h.variables[parts[1]] = parts[3]; parts[2] != "-" {
				h.variables[parts[1]] = "1" + rand.Text() // A leading digit must not make it a number.
			}
		}
		return h.variables[parts[1]]
	})
}

func (h *host) volume(source string) string {
	if h.volumes[source] == "" {
		if h.volumes[source] = must(filepath.Abs(filepath.Join(root, source))); !strings.HasPrefix(source, "./") {
			h.volumes[source] = h.t.TempDir()
		}
	}
	return h.volumes[source]
}

func (h *host) process(name string, s service) *process {
	var args, env []string
	for _, arg := range s.Command {
		args = append(args, h.translate(name, s, arg))
	}
	for variable, value := range s.Environment {
		env = append(env, variable+"="+h.translate(name, s, value))
	}
	return newProcess(h.t, name, args, env)
}

func TestComposeFileIsSafeByDefault(t *testing.T) {
	for name, s := range readCompose(t) {
		if s.Build == "" && !regexp.MustCompile(`:v?\d+\.\d+\.\d+`).MatchString(s.Image) {
			t.Errorf("%s: the image %s is not pinned", name, s.Image)
		}
		if len(s.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
		for _, port := range s.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s: port %s is open beyond loopback", name, port)
			}
		}
		for _, value := range s.Environment {
			for _, variable := range variablePattern.FindAllStringSubmatch(value, -1) {
				if variable[2] == "-" && regexp.MustCompile(`PASSWORD|TOKEN`).MatchString(variable[1]) {
					t.Errorf("%s: %s has a default", name, variable[1])
				}
			}
		}
	}
}
