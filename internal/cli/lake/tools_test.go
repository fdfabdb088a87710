//go:build integration && unix

package lake

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/s3test"
)

const minioUser, minioPassword = "tester", "tester-password"

// tool is a program that `make test-integrations` has installed. pyiceberg needs a Python of its own.
func tool(t *testing.T, environment, name string, args ...string) *exec.Cmd {
	prefix := filepath.Join(os.Getenv("LAKE_TOOLS"), environment)
	command := exec.Command(filepath.Join(prefix, "bin", name), args...)
	if _, err := os.Stat(command.Path); err != nil {
		t.Fatalf("%v; run this test through make test-integrations", err)
	}
	command.Env = append(os.Environ(), "PATH="+filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"), "HOME="+t.TempDir(),
		"JAVA_HOME="+filepath.Join(prefix, "lib", "jvm"), "SPARK_LOCAL_IP=127.0.0.1", "AWS_EC2_METADATA_DISABLED=true", "AWS_ALLOW_HTTP=true",
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MC_UPDATE=off")
	return command
}

// process ends with its test, and so do its children, such as Spark's JVM.
type process struct {
	t      *testing.T
	input  io.Writer
	output *bufio.Scanner
}

func start(t *testing.T, command *exec.Cmd) *process {
	command.SysProcAttr, command.Stderr = &syscall.SysProcAttr{Setpgid: true}, t.Output()
	p := &process{t, must.Get(command.StdinPipe()), bufio.NewScanner(must.Get(command.StdoutPipe()))}
	must.Do(command.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
	return p
}

func startScript(t *testing.T, scenario, location string) *process {
	environment := "tools"
	if strings.HasPrefix(scenario, "pyiceberg") {
		environment = "iceberg"
	}
	return start(t, tool(t, environment, "python", "testdata/write_tables.py", scenario, location))
}

func (p *process) tell(line string) { must.Get(fmt.Fprintln(p.input, line)) }

func (p *process) hear() string {
	p.t.Helper()
	if !p.output.Scan() {
		p.t.Fatal(cmp.Or(p.output.Err(), io.ErrUnexpectedEOF))
	}
	return p.output.Text()
}

func (p *process) ask(format string, args ...any) string {
	p.t.Helper()
	p.tell(fmt.Sprintf(format, args...))
	return p.hear()
}

// nextStep reports false once the script has said that it is done.
func (p *process) nextStep() (step tableStep, more bool) {
	line := p.hear()
	must.Do(json.Unmarshal([]byte(line), &step))
	return step, step.Name != ""
}

func freeAddress() string {
	socket := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	must.Do(socket.Close())
	return socket.Addr().String()
}

// startMinIO runs MinIO on loopback with one bucket, and points the AWS variables at it.
func startMinIO(t *testing.T, settings ...string) *minio.Client {
	address := freeAddress()
	s3test.Isolate(t, "http://"+address, minioUser, minioPassword)
	command := tool(t, "tools", "minio", "server", "--quiet", "--address", address, t.TempDir())
	command.Env = append(append(command.Env, "MINIO_ROOT_USER="+minioUser, "MINIO_ROOT_PASSWORD="+minioPassword), settings...)
	start(t, command)
	ledgertest.Eventually(t, "MinIO to start", func() bool {
		response, err := http.Get("http://" + address + "/minio/health/cluster")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	c := must.Get(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(minioUser, minioPassword, "")}))
	must.Do(c.MakeBucket(t.Context(), s3test.Bucket, minio.MakeBucketOptions{}))
	return c
}

// ledgerctl builds the program, and returns a function that makes its commands.
func ledgerctl(t *testing.T, server *ledgertest.Server) func(args ...string) *exec.Cmd {
	program := filepath.Join(t.TempDir(), "ledgerctl")
	if output, err := exec.Command("go", "build", "-o", program, "../../../cmd/ledgerctl").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return func(args ...string) *exec.Cmd { return exec.Command(program, append(args, "--url", server.URL)...) }
}
