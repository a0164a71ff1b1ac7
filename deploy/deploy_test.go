package deploy

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// find returns the group of each match of a pattern in a file.
func find(path, pattern string) (groups []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(string(testkit.Must(os.ReadFile(path))), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func settings(pairs []string) map[string]string {
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// inImage returns the Dockerfile's command and settings.
func inImage(t *testing.T) (args []string, env map[string]string) {
	if err := json.Unmarshal([]byte(find("../Dockerfile", `^CMD (.*)`)[0]), &args); err != nil {
		t.Fatal(err)
	}
	return args, settings(strings.Fields(find("../Dockerfile", `^ENV (.*)`)[0]))
}

// serve runs the program with exactly these settings, but on a free port of loopback and in a new directory.
func serve(t *testing.T, args []string, env map[string]string) *testkit.Server {
	t.Helper()
	s := testkit.NewServer(t, testkit.Backend{})
	help := testkit.Run(t, "", testkit.Binary(t), "serve", "--help")
	s.Args, s.Env, s.Token = args, nil, env["WHEREFROM_ADMIN_TOKEN"]
	for name, value := range env {
		if strings.HasPrefix(name, "WHEREFROM_") && !strings.Contains(help, "$"+name+")") {
			t.Errorf("%s is not a setting", name)
		}
		s.Env = append(s.Env, name+"="+value)
	}
	s.Env = append(s.Env, "WHEREFROM_LISTEN=127.0.0.1:0", "WHEREFROM_DATA_DIR="+s.DataDir)
	s.Start()
	return s
}

func wantWorking(t *testing.T, s *testkit.Server, sample string) {
	t.Helper()
	build := s.MustUpload(sample, testkit.Sample(t, sample))
	if out, err := s.Command("resolve", string(build.ID), "0x40113a"); err != nil || !strings.Contains(out, "shop.c:11") {
		t.Errorf("resolve: %v\n%s", err, out)
	}
}

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Target string }
	Healthcheck struct{ Test []string }
}

func composeServices(t *testing.T) map[string]composeService {
	compose, secrets := testkit.Program(t, "docker-compose"), filepath.Join(t.TempDir(), "env")
	without := exec.Command(compose, "--env-file", os.DevNull, "--file", "../docker-compose.yml", "config")
	without.Env = []string{}
	if out, err := without.CombinedOutput(); err == nil || !strings.Contains(string(out), "make-env.sh") {
		t.Errorf("without secrets: %v\n%s", err, out)
	}
	testkit.Run(t, "", "./make-env.sh", secrets)
	if exec.Command("./make-env.sh", secrets).Run() == nil {
		t.Error("make-env.sh replaced the secrets")
	}
	var config struct{ Services map[string]composeService }
	text := testkit.Run(t, "..", compose, "--env-file", secrets, "config", "--format", "json")
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	for name, service := range config.Services {
		pinned := service.Image == "" || regexp.MustCompile(`:\d+\.\d+`).MatchString(service.Image)
		if !pinned || len(service.Volumes) == 0 || len(service.Healthcheck.Test) == 0 {
			t.Errorf("%s needs a pinned image, a volume and a health check: %+v", name, service)
		}
	}
	return config.Services
}

func TestComposeAndKubernetes(t *testing.T) {
	t.Parallel()
	services := composeServices(t)
	s3 := testkit.OwnSeaweed(t, services["seaweedfs"].Command, services["seaweedfs"].Environment)
	postgres, made := testkit.OwnPostgres(t), services["postgres"].Environment
	// The image's entry point does this.
	admin := testkit.Backend{DatabaseURL: postgres.URL()}
	admin.SQL(t, "CREATE USER "+made["POSTGRES_USER"]+" PASSWORD '"+made["POSTGRES_PASSWORD"]+"'")
	admin.SQL(t, "CREATE DATABASE "+made["POSTGRES_DB"]+" OWNER "+made["POSTGRES_USER"])

	_, postgresPort, _ := net.SplitHostPort(postgres.Address)
	here := strings.NewReplacer("seaweedfs:8333", s3, "127.0.0.1:8333", s3, "postgres:5432", postgres.Address, "5432", postgresPort)
	for _, name := range []string{"postgres", "seaweedfs"} {
		check := strings.Split(here.Replace(strings.Join(services[name].Healthcheck.Test[1:], " ")), " ")
		testkit.Run(t, "", testkit.Program(t, check[0]), check[1:]...)
	}
	args, env := inImage(t)
	for name, value := range services["wherefrom"].Environment {
		if env[name] = value; strings.Contains(value, "://") {
			env[name] = here.Replace(value)
		}
	}
	if env["PGPASSWORD"] != made["POSTGRES_PASSWORD"] {
		t.Error("wherefrom and Postgres have different passwords")
	}
	s := serve(t, args, env)
	if out, err := s.Command(services["wherefrom"].Healthcheck.Test[2:]...); err != nil {
		t.Errorf("the health check: %v\n%s", err, out)
	}
	wantWorking(t, s, "shop")
	s.Stop()

	// The same back ends stand for those that a cluster's owner brings.
	api := servePod(t, "kubernetes/api.yaml", env)
	servePod(t, "kubernetes/worker.yaml", env)
	wantWorking(t, api, "shop.noid")
}

func servePod(t *testing.T, path string, brought map[string]string) *testkit.Server {
	type probe struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	}
	type container struct {
		Args      []string
		Env       []struct{ Name, Value string }
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	if err := yaml.Unmarshal(testkit.Must(os.ReadFile(path)), &deployment); err != nil {
		t.Fatal(err)
	}
	pod, env := deployment.Spec.Template.Spec.Containers[0], maps.Clone(brought)
	for _, setting := range pod.Env {
		env[setting.Name] = setting.Value
	}
	s := serve(t, pod.Args, env)
	for _, probe := range []probe{pod.Startup, pod.Liveness, pod.Readiness} {
		response := testkit.Must(http.Get(s.URL + probe.HTTPGet.Path))
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s: the probe %s got %s", path, probe.HTTPGet.Path, response.Status)
		}
	}
	return s
}

func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	const unit = "wherefrom.service"
	command := strings.Fields(find(unit, `^ExecStart=(.*)`)[0])
	s := serve(t, command[1:], settings(find(unit, `^Environment=(.*)`)))
	s.Token = strings.TrimSpace(string(testkit.Must(os.ReadFile(filepath.Join(s.DataDir, "admin-token")))))
	wantWorking(t, s, "shop")
	s.Stop()

	installed := filepath.Join(t.TempDir(), unit)
	if err := os.WriteFile(installed, []byte(strings.Replace(string(testkit.Must(os.ReadFile(unit))), command[0], testkit.Binary(t), 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testkit.Program(t, "systemd-analyze"), "verify", installed).CombinedOutput()
	if err != nil || strings.Contains(string(out), unit) {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}
