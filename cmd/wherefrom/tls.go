package main

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

type tlsFlags struct {
	Cert string `name:"tls-cert" env:"WHEREFROM_TLS_CERT" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain. A renewed one is picked up."`
	Key  string `name:"tls-key" env:"WHEREFROM_TLS_KEY" placeholder:"FILE" help:"The certificate's private key."`
}

// config returns nil for plain HTTP.
func (f tlsFlags) config(log zerolog.Logger) (*tls.Config, error) {
	if f == (tlsFlags{}) {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	var mu sync.Mutex
	current, readAt := &pair, time.Now()
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > time.Second {
			readAt = time.Now()
			if renewed, err := tls.LoadX509KeyPair(f.Cert, f.Key); err == nil {
				current = &renewed
			} else {
				log.Warn().Err(err).Msg("keeping the TLS certificate that was read before")
			}
		}
		return current, nil
	}}, nil
}
