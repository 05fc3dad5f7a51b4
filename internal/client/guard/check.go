package guard

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const (
	// headSize is as much of a script as Linux reads to start it.
	headSize    = 256
	shebangHint = "a script needs a first line such as #!/bin/sh"
)

// Check says why a program could not be started, as far as that shows without
// starting it. It misses a broken binary, and one for another machine.
func Check(program string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return fmt.Errorf("%w; it is started without a shell, so give each argument as its own word", err)
	}
	dir, err := summaryFolder()
	if err != nil {
		return fmt.Errorf("its summary file needs a temporary folder: %w", err)
	}
	_ = os.Remove(dir) // it is empty
	if runtime.GOOS == "windows" {
		return nil
	}
	if head, ok := readHead(path); ok {
		return checkScript(path, head)
	}
	return nil // a binary needs no permission to read
}

func readHead(path string) (head []byte, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head, err = io.ReadAll(io.LimitReader(file, headSize))
	return head, err == nil
}

// checkScript takes a file with no NUL in its head for a script. One that only
// binfmt_misc can start is refused too, and runs if its interpreter is named.
func checkScript(path string, head []byte) error {
	line, _, _ := strings.Cut(string(head), "\n")
	line, marked := strings.CutPrefix(line, "#!")
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }) // to the kernel, \r is part of the name
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return nil
	case !marked || len(words) == 0:
		return fmt.Errorf("%s names no interpreter; %s", path, shebangHint)
	}
	interpreter := words[0]
	if !strings.Contains(interpreter, "/") {
		interpreter = "./" + interpreter // the kernel does not search PATH
	}
	if _, err := exec.LookPath(interpreter); err != nil {
		return fmt.Errorf("the #! line of %s names %q, which is missing or not executable", path, words[0])
	}
	return nil
}
