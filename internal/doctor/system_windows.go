package doctor

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Guard returns nil: on Windows, side files inherit their folder's permissions.
func Guard(string) error { return nil }

func (e *exam) sideFiles(string) {
	e.ok("side_files", "they inherit their folder's permissions")
}

func volumeOf(dir string) (v volume, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return v, err
	}
	if windows.GetDriveType(windows.StringToUTF16Ptr(filepath.VolumeName(dir)+`\`)) == windows.DRIVE_REMOTE {
		v.remote = "a network drive"
	}
	err = windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(dir+`\`), &v.free, nil, nil)
	return v, err
}
