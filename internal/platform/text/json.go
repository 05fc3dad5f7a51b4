package text

import (
	"bytes"
	"encoding/json"
)

// JSONLine encodes v on one line, with its newline. It leaves <, > and & as they
// were written: escaped, each takes six bytes of somebody's limit.
func JSONLine(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}
