package workspace

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
)

// largestNote bounds the read of a file that a run could have replaced.
const largestNote = 64 << 10

// sealer encrypts notes. A run has its worker's user, and so can open any file that
// the worker can, on a system with no confinement too. The key is what it lacks.
type sealer struct{ cipher.AEAD }

func newSealer(credential string) sealer {
	// None of these fails with a key of this length.
	key, _ := hkdf.Key(sha256.New, []byte(credential), nil, "switchboard workspace note", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}
}

// Note returns what SetNote stored for this folder. It is empty if the file was
// changed or is another folder's, or if the worker has another credential now.
func (f *Folder) Note() []byte {
	info, err := os.Lstat(f.Path + noteSuffix)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestNote {
		return nil
	}
	sealed, _ := os.ReadFile(f.Path + noteSuffix) // what can't be read does not open
	note, _ := f.notes.Open(nil, nil, sealed, []byte(f.Path))
	return note
}

// SetNote replaces the note. It renames a new file into place, since the old one may have become a link.
func (f *Folder) SetNote(note []byte) error {
	file, err := os.CreateTemp(filepath.Dir(f.Path), "note")
	if err != nil {
		return err
	}
	_, err = file.Write(f.notes.Seal(nil, nil, note, []byte(f.Path)))
	if info, missing := os.Lstat(f.Path + noteSuffix); missing == nil && info.IsDir() {
		err = errors.Join(err, os.RemoveAll(f.Path+noteSuffix))
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), f.Path+noteSuffix)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
