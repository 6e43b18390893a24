package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

// A listener accepts the daemon's connections.
type listener struct {
	net.Listener
	url      string
	settings *Settings
	tls      atomic.Pointer[tls.Config] // nil without TLS
}

func listen(s *Settings) (*listener, error) {
	l := &listener{settings: s}
	if err := l.loadTLS(); err != nil {
		return nil, err
	}
	address, err := net.ResolveTCPAddr("tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen: want HOST:PORT, as in 127.0.0.1:8470: %w", err)
	}
	if err := checkPlain(address); err != nil && l.tls.Load() == nil {
		return nil, err
	}
	if l.Listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	l.url = "http://" + l.Addr().String()
	if l.tls.Load() != nil {
		l.url = "https://" + l.Addr().String()
		l.Listener = tls.NewListener(l.Listener, &tls.Config{
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.tls.Load(), nil },
		})
	}
	return l, nil
}

// browsable is the URL for a person. A listener on every address goes by the host's name.
func (l *listener) browsable() string {
	address := l.Addr().(*net.TCPAddr)
	if host, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		return fmt.Sprintf("https://%s:%d/", host, address.Port)
	}
	return l.url + "/"
}

// checkPlain says why an address can't be served without TLS.
func checkPlain(address *net.TCPAddr) error {
	if address.IP.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%s is not a loopback address, so tokens would travel in the clear: give --tls-cert and --tls-key, or listen on 127.0.0.1", address)
}

// loadTLS reads the certificates, for new connections. After an error the old ones stay.
func (l *listener) loadTLS() error {
	s := l.settings
	if s.TLSCert == "" && s.TLSKey == "" && s.TLSClientCA == "" {
		return nil
	}
	if s.TLSCert == "" || s.TLSKey == "" {
		return errors.New("TLS needs both --tls-cert and --tls-key")
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
	if err != nil {
		return fmt.Errorf("the certificate %s with the key %s: %w", s.TLSCert, s.TLSKey, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if s.TLSClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		if config.ClientCAs, err = ReadAuthorities(s.TLSClientCA); err != nil {
			return err
		}
	}
	l.tls.Store(config)
	return nil
}

// ReadAuthorities reads a PEM file of certificates to trust.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}
