package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/switchboard/switchboard/internal/platform/upload"
)

// readText reads the file that a flag names, which must not be empty.
func (r *run) readText(flag, path string) ([]byte, error) {
	data, err := r.readFile("--"+flag, path)
	if err != nil {
		return nil, err
	}
	return data, checkFilled(flag, data)
}

// readFile reads standard input for "-". Its errors start with label.
func (r *run) readFile(label, path string) ([]byte, error) {
	source := r.cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			// Without the path, which may be a secret given in place of its file.
			return nil, fmt.Errorf("%s: %w; give a file's name, or - for standard input", label, errors.Unwrap(err))
		}
		defer file.Close()
		source = file
	}
	return decodeText(label, source)
}

// decodeText lets a byte order mark pick the encoding, since PowerShell's >
// writes UTF-16. Its errors start with label.
func decodeText(label string, source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), upload.Max+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", label, err)
	case len(data) > upload.Max:
		return nil, fmt.Errorf("%s: is over %d MiB; send a link to it instead", label, upload.Max>>20)
	}
	return data, checkText(label, data)
}

func checkFilled(flag string, data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return fmt.Errorf("--%s: is empty; leave the flag out if that is meant", flag)
	}
	return nil
}

// checkText refuses what JSON would carry only with its bytes replaced.
func checkText(label string, data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("%s: line %d is not UTF-8 text; save it as UTF-8", label, number)
		}
	}
	return nil
}

// secretFile is the flag for a sender's own secret. As an argument, the secret
// would show in the process list and the shell's history.
const secretFile = "secret-file"

func addSecretFlag(cmd *cobra.Command) {
	cmd.Flags().String(secretFile, "", "`file` that holds the sender's own signing secret, or - for standard input (default: make one)")
}

// secret returns the sender's own secret, or "" if none was given.
func (r *run) secret() (string, error) {
	flag := r.cmd.Flag(secretFile)
	if !flag.Changed {
		return "", nil
	}
	data, err := r.readText(secretFile, flag.Value.String())
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(data))
	if strings.ContainsAny(secret, "\r\n") {
		return "", errors.New("--" + secretFile + ": has several lines; it must hold the secret and nothing else")
	}
	return secret, nil
}

// addJSONFlags adds --NAME and --NAME-file for one JSON value, and --text.
func addJSONFlags(cmd *cobra.Command, name string) {
	cmd.Flags().String(name, "", "the "+name+", as `JSON`")
	cmd.Flags().String(name+"-file", "", "`file` that holds the "+name+", or - for standard input")
	cmd.Flags().Bool("text", false, "the "+name+" is plain text: send it as a JSON string")
	cmd.MarkFlagsMutuallyExclusive(name, name+"-file")
}

// jsonValue returns what the flags of addJSONFlags hold, or nil. Text has to be
// declared, or JSON with a typing mistake would reach the agent as a string.
func (r *run) jsonValue(name string) (json.RawMessage, error) {
	asText, _ := r.cmd.Flags().GetBool("text")
	flag := r.given(name, name+"-file")
	if flag == "" {
		if asText {
			return nil, usageError(fmt.Sprintf("--text needs --%s or --%[1]s-file", name))
		}
		return nil, nil
	}
	data := []byte(r.cmd.Flag(flag).Value.String())
	var err error
	if flag == name {
		err = errors.Join(checkFilled(flag, data), checkText("--"+flag, data))
	} else {
		data, err = r.readText(flag, string(data))
	}
	if err != nil {
		return nil, err
	}
	if asText {
		return encode(string(data)), nil
	}
	return parseJSON(flag, data)
}

func parseJSON(flag string, data []byte) (json.RawMessage, error) {
	var value json.RawMessage
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &value)); bad {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("--%s: is not JSON at line %d (%w); correct it, or add --text to send it as text", flag, line, syntax)
	}
	return value, nil
}
