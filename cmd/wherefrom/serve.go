package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/server"
	"github.com/wherefrom/wherefrom/store"
)

type serveCommand struct {
	Listen          string        `default:"${listen}" placeholder:"HOST:PORT" help:"Where to listen (${default})."`
	Demo            bool          `help:"Also upload this program, and print a request to try."`
	LogLevel        string        `default:"info" enum:"debug,info,warn,error" help:"One of ${enum}; debug logs every query."`
	ShutdownTimeout time.Duration `default:"25s" help:"How long running requests get to finish at shutdown."`
	DataDir         string        `group:"Storage" type:"path" default:"${data_dir}" placeholder:"DIR" help:"For files in transit, and the embedded store (${default})."`

	TLS    tlsFlags        `embed:"" group:"TLS"`
	Store  store.Settings  `embed:"" group:"Storage"`
	Server server.Settings `embed:""`
}

func (c *serveCommand) Validate() error {
	if c.Server.Role != server.RoleAll && !c.Store.Shared() {
		return fmt.Errorf("--role %s is for replicas, which share Postgres and S3; set WHEREFROM_DATABASE_URL and WHEREFROM_S3_ENDPOINT", c.Server.Role)
	}
	if load := c.Server.Load; min(load.MaxRequests, load.MaxUploads, load.MaxLargeQueries) < 0 {
		return errors.New("a limit on requests cannot be negative; 0 lifts it")
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	log, err := newLogger(c.LogLevel)
	if err != nil {
		return err
	}
	libraryLog := zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))

	tlsConfig, err := c.TLS.config(log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	st, err := store.Open(ctx, c.DataDir, c.Store, slog.New(libraryLog))
	if err != nil {
		return err
	}
	defer st.Close()
	if c.Store.DatabaseURL != "" && !c.Store.Shared() {
		log.Warn().Msg("WHEREFROM_S3_ENDPOINT is not set, so uploads are kept in the data directory; back that up, and run no second replica")
	}
	url := "http://" + localAddress(listener.Addr().(*net.TCPAddr))
	var accepting net.Listener = server.Listener{TCPListener: listener.(*net.TCPListener)}
	if tlsConfig != nil {
		// This offers only HTTP/1.1, on which the limits on slow clients rely.
		url, accepting = strings.Replace(url, "http", "https", 1), tls.NewListener(listener, tlsConfig)
	}
	tokenPath, err := c.ensureAdminToken(url, log)
	if err != nil {
		return err
	}
	service, err := server.New(st, c.DataDir, c.Server, log)
	if err != nil {
		return err
	}
	defer service.Close()

	defer runtime.KeepAlive(prepareHeap())
	httpServer := service.NewHTTPServer()
	httpServer.ErrorLog = slog.NewLogLogger(libraryLog, slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(accepting) }()
	log.Info().Str("url", url).Str("role", string(c.Server.Role)).Str("data_dir", c.DataDir).Str("version", version()).Msg("listening")
	if c.Demo {
		if err := demo(ctx, &client.Client{URL: url, Token: c.Server.Auth.AdminToken}, tokenPath); err != nil {
			log.Error().Err(err).Msg("the demo failed")
		}
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	stopSignals() // a second signal ends the process at once
	log.Info().Msg("shutting down")
	service.Drain()
	grace, cancel := context.WithTimeout(context.Background(), c.ShutdownTimeout)
	defer cancel()
	if err := httpServer.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	log.Warn().Msg("cutting off the requests that are still running")
	return httpServer.Close()
}

// ensureAdminToken makes a token unless one is set, and then returns the file that has it.
func (c *serveCommand) ensureAdminToken(url string, log zerolog.Logger) (path string, err error) {
	token := &c.Server.Auth.AdminToken
	if *token = strings.TrimSpace(*token); *token != "" {
		return "", nil
	}
	path = filepath.Join(c.DataDir, adminTokenFile)
	if *token, err = keptAdminToken(path); err != nil {
		return "", err
	}
	log.Info().Str("file", path).Msg("WHEREFROM_ADMIN_TOKEN is not set, so the admin token is kept in a file, where commands on this machine find it")
	return path, os.WriteFile(filepath.Join(c.DataDir, serverURLFile), []byte(url+"\n"), 0o600)
}

// localAddress is how this machine reaches a listener.
func localAddress(address *net.TCPAddr) string {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// newLogger writes lines for people to a terminal, and JSON elsewhere.
func newLogger(levelName string) (zerolog.Logger, error) {
	level, err := zerolog.ParseLevel(levelName)
	zerolog.FloatingPointPrecision = 1
	log := zerolog.New(os.Stderr)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		log = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return log.Level(level).With().Timestamp().Logger(), err
}
