package runtools

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/client/remote"
)

// Relay carries a run's tools over standard input and output, which is the one way that
// every agent can reach an MCP server. It returns at the end of its input, or of the run.
func Relay(ctx context.Context, url string, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxRequest)
	for lines.Scan() {
		request, err := (&remote.Endpoint{URL: url}).Request(ctx, http.MethodPost, lines.Bytes())
		if err != nil {
			return err
		}
		response, answer, err := remote.Fetch(request, 2*time.Minute, 16*maxRequest) //nolint:bodyclose // Fetch closes it
		if err != nil || response.StatusCode == http.StatusNotFound {
			return fmt.Errorf("the run that %s names is over", URLVariable)
		}
		if answer = bytes.TrimSpace(answer); bytes.HasPrefix(answer, []byte("{")) {
			if _, err := fmt.Fprintf(out, "%s\n", answer); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
