package kubeapi

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// Exec runs a command in a pod's container. stdin may be nil.
func (c *Client) Exec(ctx context.Context, pod, container string, command []string, stdin io.Reader, stdout io.Writer) error {
	query := url.Values{
		"container": {container}, "command": command, "stdout": {"true"}, "stderr": {"true"}, "stdin": {fmt.Sprint(stdin != nil)},
	}
	address, err := url.Parse(c.address(c.Path("pods", pod, "exec")) + "?" + query.Encode())
	if err != nil {
		return err
	}
	// As kubectl does: WebSockets pass more proxies, and older servers have only SPDY.
	sockets, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(sockets, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &complaints}); err != nil {
		return fmt.Errorf("in pod %s: %w%s", pod, err, strings.TrimRight(" "+complaints.String(), " \n"))
	}
	return nil
}
