package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// attachment is a part of a form that is a file, or is not text.
type attachment struct {
	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Size        int    `json:"size"`
	Text        string `json:"text,omitempty"`
	Base64      []byte `json:"base64,omitempty"`
}

// parseMultipart fails unless every part is a named field, so that none is left out.
func parseMultipart(body []byte, boundary string) (form, bool) {
	var f form
	var content bytes.Buffer
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	for count := 0; count < maxFormFields && f.size <= maxDerived; count++ {
		part, err := parts.NextPart()
		if err != nil {
			// A body that breaks off gives an error that wraps io.EOF.
			return f, count > 0 && errors.Is(err, io.EOF) && errors.Unwrap(err) == nil
		}
		content.Reset()
		if _, err := content.ReadFrom(part); err != nil || part.FormName() == "" {
			break
		}
		f.add(text.Clean(part.FormName()), partValue(part, content.Bytes()))
	}
	return form{}, false
}

func partValue(part *multipart.Part, content []byte) formValue {
	mediaType, params, _ := mime.ParseMediaType(part.Header.Get("Content-Type")) // a part with no type is text
	decoded, _ := asUTF8(params["charset"], content)
	isText := utf8.Valid(decoded) && !looksBinary(text.View(decoded))
	doc := text.Body(decoded)
	saysJSON := mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") || part.FormName() == "payload" && firstByte(doc) == '{'
	switch {
	case isText && saysJSON && json.Valid(bytesOf(doc)):
		return formValue{text: strings.Clone(doc), isJSON: true}
	case isText && part.FileName() == "":
		return formValue{text: string(decoded)}
	}
	file := attachment{Filename: text.Clean(part.FileName()), ContentType: mediaType, Size: len(content), Base64: content}
	if isText {
		file.Text, file.Base64 = text.View(decoded), nil
	}
	encoded, _ := text.JSONLine(file) // text and bytes always encode
	return formValue{text: text.View(bytes.TrimSpace(encoded)), isJSON: true}
}
