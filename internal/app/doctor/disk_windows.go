package doctor

import "golang.org/x/sys/windows"

func volumeOf(dir string) (v volume, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &v.free, nil, nil)
	}
	return v, err
}

// access has no modes to look at.
func (section) access(string) []Finding { return nil }
