package source

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// xmlEncoding finds the charset that an XML document declares for itself.
var xmlEncoding = text.Pattern(`^<\?xml\s[^>]{0,60}?encoding\s{0,3}=\s{0,3}["']([\w.:-]{1,40})["']`)

// charsetNamed returns nil for UTF-8, for ASCII, which is part of it, and for a name that is not known.
func charsetNamed(label string) encoding.Encoding {
	if label == "" || strings.EqualFold(label, "us-ascii") || strings.EqualFold(label, "ascii") {
		return nil
	}
	if named, err := htmlindex.Get(label); err == nil && named != unicode.UTF8 {
		return named
	}
	return nil
}

// declaredCharset goes by the label beside the text, then by a byte order mark,
// then by an XML declaration. It is nil if there is nothing to decode.
func declaredCharset(label string, body []byte) encoding.Encoding {
	if named := charsetNamed(label); named != nil {
		return named
	}
	switch start := text.View(body); {
	case strings.HasPrefix(start, "\xff\xfe"), strings.HasPrefix(start, "\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case label == "" && strings.HasPrefix(start, "<?xml"):
		// A declaration that can be read byte by byte is not in UTF-16, whatever it says.
		if m := xmlEncoding().FindStringSubmatch(start[:min(len(start), 200)]); m != nil && !strings.HasPrefix(strings.ToLower(m[1]), "utf-16") {
			return charsetNamed(m[1])
		}
	}
	return nil
}

// asUTF8 returns body decoded by the charset that it declares. It returns body
// itself if that changes nothing, or if the bytes are no text in that charset.
func asUTF8(label string, body []byte) (_ []byte, changed bool) {
	charset := declaredCharset(label, body)
	if charset == nil {
		return body, false
	}
	decoder := transform.NewReader(bytes.NewReader(body), unicode.BOMOverride(charset.NewDecoder()))
	decoded, err := io.ReadAll(io.LimitReader(decoder, maxDerived+1))
	if err != nil || len(decoded) == 0 || len(decoded) > maxDerived || bytes.ContainsAny(decoded, "\x00\uFFFD") || bytes.Equal(decoded, body) {
		return body, false
	}
	// Left as it was, the declaration would make an XML parser decode the text a second time.
	if at := xmlEncoding().FindSubmatchIndex(decoded[:min(len(decoded), 200)]); at != nil {
		decoded = slices.Replace(decoded, at[2], at[3], []byte("UTF-8")...)
	}
	return decoded, true
}
