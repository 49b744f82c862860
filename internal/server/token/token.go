// Package token keeps the token of a single user's server in the state folder, and finds it there for that user's commands.
package token

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

func tokenPath(home string) string { return filepath.Join(home, "server-token") }

// Keep returns the state folder's token, which it makes on first use.
func Keep(home string) (string, error) {
	file, err := os.OpenFile(tokenPath(home), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, "gng_"+rand.Text())
		err = errors.Join(err, file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("the server's token cannot be kept: %w", err)
	}
	return read(home)
}

func read(home string) (string, error) {
	text, err := os.ReadFile(tokenPath(home))
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		return "", fmt.Errorf("%s is empty; delete it, and the server makes a new token", tokenPath(home))
	}
	return token, err
}

// lockPath is locked for as long as a server that takes the token listens on an address.
func lockPath(home, address string) string {
	return filepath.Join(home, "servers", url.QueryEscape(address)+".lock")
}

// Register tells Find that this process listens on an address, until it calls release or ends.
func Register(home, address string) (release func(), err error) {
	lock := flock.New(lockPath(home, address))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		_ = os.Remove(lock.Path()) // a file that stays is not locked, and so means nothing
		_ = lock.Unlock()
	}), nil
}

// Find returns the token for a server's URL, and the URL to send it to. Any user of the machine can listen on loopback,
// so there is a token only where a server of this state folder is registered, and "localhost" gives way to that server's address.
func Find(home, server string) (token, to string, err error) {
	u, err := url.Parse(server)
	if err != nil {
		return "", server, nil //nolint:nilerr // whoever connects says what is wrong with it
	}
	hosts, port := []string{u.Hostname()}, u.Port()
	if strings.EqualFold(u.Hostname(), "localhost") {
		hosts = []string{"127.0.0.1", "::1"}
	}
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	for _, host := range hosts {
		address := net.JoinHostPort(host, port)
		if !isRegistered(home, address) {
			continue
		}
		// Over TLS, the certificate shows who answers, and is for the name.
		if u.Scheme == "http" {
			u.Host = address
		}
		token, err = read(home)
		return token, u.String(), err
	}
	return "", server, nil
}

func isRegistered(home, address string) bool {
	lock := flock.New(lockPath(home, address), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
