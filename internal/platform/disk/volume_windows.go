package disk

import "golang.org/x/sys/windows"

// Of returns the volume that holds a folder.
func Of(dir string) (Volume, error) {
	var free, total uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	return Volume{Free: Bytes(free), Total: Bytes(total)}, err
}
