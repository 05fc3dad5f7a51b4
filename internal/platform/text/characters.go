package text

import "unicode/utf8"

// WholeStart leaves out the rest of a character that began before data.
func WholeStart(data []byte) []byte {
	for n := 1; n < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); n++ {
		data = data[1:]
	}
	return data
}

// WholeEnd leaves out a last character whose end is missing.
func WholeEnd(data []byte) []byte {
	for i := len(data) - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}
