package workspace

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var keyA, keyB = strings.Repeat("a", 24), strings.Repeat("b", 24)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func FuzzNoSubjectLeavesTheFolder(f *testing.F) {
	for _, subject := range []string{"github:acme/api#482", "../../etc", "/", "..", "", "CON", "a\x00b", `..\..`, strings.Repeat("é", 300)} {
		f.Add(subject)
	}
	folders := must(New(f.TempDir(), "credential"))
	f.Fuzz(func(t *testing.T, subject string) {
		a, b := must(folders.Open(subject, keyA)), must(folders.Open(subject, keyB))
		if filepath.Dir(a.Path) != folders.Dir || a.Path == b.Path {
			t.Errorf("%q has %s and %s", subject, a.Path, b.Path)
		}
		if _, err := folders.Open("x", "../"+subject); err == nil {
			t.Errorf("../%s passed for a key", subject)
		}
	})
}

func TestANoteOpensOnlyWhereAndForWhomItWasLeft(t *testing.T) {
	folders := must(New(t.TempDir(), "credential"))
	a, b := must(folders.Open("a", keyA)), must(folders.Open("b", keyB))
	check(a.SetNote([]byte("session-one")))
	a.Close()
	sealed := must(os.ReadFile(a.Path + noteSuffix))
	check(os.WriteFile(b.Path+noteSuffix, sealed, 0o600))
	if got := must(folders.Open("a", keyA)).Note(); string(got) != "session-one" || bytes.Contains(sealed, got) {
		t.Errorf("the note is %q, in %q", got, sealed)
	}
	if b.Note() != nil || must(must(New(folders.Dir, "another")).Open("a", keyA)).Note() != nil {
		t.Error("it opened for another folder, or another credential")
	}
}

func TestLinksThatARunLeavesAreNotFollowed(t *testing.T) {
	folders, outside := must(New(t.TempDir(), "credential")), t.TempDir()
	a, target := must(folders.Open("a", keyA)), filepath.Join(outside, "file")
	check(os.WriteFile(target, []byte("mine"), 0o600))
	for link, to := range map[string]string{a.Path: outside, a.Path + noteSuffix: target} {
		check(os.Remove(link))
		check(os.Symlink(to, link))
	}
	a = must(folders.Open("a", keyA))
	if exists(filepath.Join(a.Path, "file")) || string(must(os.ReadFile(target))) != "mine" {
		t.Error("a link was followed")
	}
}

func TestSettingAsideMovesNothingThroughALink(t *testing.T) {
	folders, hidden := must(New(t.TempDir(), "credential")), t.TempDir()
	a, names := must(folders.Open("a", keyA)), []string{"settings"}
	check(os.WriteFile(filepath.Join(hidden, "key"), nil, 0o600))
	check(os.WriteFile(filepath.Join(a.Path, "settings"), nil, 0o600))
	check(os.Symlink(hidden, a.Path+asideSuffix))
	check(a.SetAside(names))
	if exists(filepath.Join(a.Path, "settings")) {
		t.Error("nothing was set aside")
	}
	check(os.RemoveAll(a.Path))
	check(os.Symlink(hidden, a.Path))
	a.PutBack()
	if left := must(os.ReadDir(hidden)); len(left) != 1 || left[0].Name() != "key" {
		t.Errorf("the hidden folder now has %v", left)
	}
}

func TestOnlyUnusedWorkspacesArePruned(t *testing.T) {
	folders := must(New(t.TempDir(), "credential"))
	old, used, theirs := must(folders.Open("old", keyA)), must(folders.Open("used", keyB)), filepath.Join(folders.Dir, "theirs")
	locked := filepath.Join(old.Path, "cache")
	check(os.MkdirAll(filepath.Join(locked, "inner"), 0o700))
	check(os.Chmod(locked, 0o500))
	check(os.Mkdir(theirs, 0o700))
	check(os.WriteFile(theirs+noteSuffix, nil, 0o600))
	later := time.Now().Add(keptFor + time.Hour)
	check(os.Chtimes(used.Path+noteSuffix, later, later.Add(-keptFor+time.Hour)))
	must(folders.Open("empty", "")).Close()
	check(folders.Prune(later))
	if left := must(os.ReadDir(folders.Dir)); len(left) != 4 || !exists(used.Path) || !exists(theirs) {
		t.Errorf("left: %v", left)
	}
}
