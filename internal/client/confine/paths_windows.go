package confine

import "os"

func reachable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	_ = file.Close() // nothing was written
	return true
}

func owned(string) bool { return false }
