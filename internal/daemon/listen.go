package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"github.com/coreos/go-systemd/v22/activation"
)

// A listener accepts the daemon's connections.
type listener struct {
	net.Listener
	url      string
	settings *Settings
	tls      atomic.Pointer[tls.Config] // nil without TLS
}

// inheritSocket returns the socket of systemd's socket activation, or nil. systemd
// keeps it open between two daemons, so callers wait there and are not refused.
func inheritSocket() (net.Listener, error) {
	sockets, err := activation.Listeners()
	if err != nil || len(sockets) == 0 {
		return nil, err
	}
	if _, isTCP := sockets[0].(*net.TCPListener); !isTCP || len(sockets) > 1 {
		return nil, errors.New("systemd must pass one TCP socket: give the socket unit one line, such as ListenStream=127.0.0.1:8470")
	}
	return sockets[0], nil
}

// listen serves on the inherited socket if there is one, and else on the address in the settings.
func listen(s *Settings, inherited net.Listener) (*listener, error) {
	l := &listener{Listener: inherited, settings: s}
	if err := l.loadTLS(); err != nil {
		return nil, err
	}
	wanted := s.Listen
	if inherited != nil {
		wanted = inherited.Addr().String()
	}
	address, err := net.ResolveTCPAddr("tcp", wanted)
	if err != nil {
		return nil, fmt.Errorf("listen: want HOST:PORT, as in 127.0.0.1:8470: %w", err)
	}
	if err := checkPlain(address); err != nil && l.tls.Load() == nil {
		return nil, err
	}
	if inherited == nil {
		if l.Listener, err = net.ListenTCP("tcp", address); err != nil {
			return nil, err
		}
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
	return fmt.Errorf("%s is not a loopback address, so tokens would be sent unencrypted: give --tls-cert and --tls-key, or listen on 127.0.0.1", address)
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
