package doctor

import (
	"encoding/binary"
	"io/fs"

	"golang.org/x/sys/unix"
)

var remote = map[uint32]volume{
	unix.NFS_SUPER_MAGIC:   {remote: "NFS"},
	unix.SMB_SUPER_MAGIC:   {remote: "SMB"},
	unix.SMB2_SUPER_MAGIC:  {remote: "SMB"},
	unix.CIFS_SUPER_MAGIC:  {remote: "CIFS"},
	unix.CEPH_SUPER_MAGIC:  {remote: "Ceph"},
	unix.AFS_SUPER_MAGIC:   {remote: "AFS"},
	unix.AFS_FS_MAGIC:      {remote: "AFS"},
	unix.CODA_SUPER_MAGIC:  {remote: "Coda"},
	unix.OCFS2_SUPER_MAGIC: {remote: "OCFS2"},
	unix.V9FS_MAGIC:        {remote: "9P"},
	unix.FUSE_SUPER_MAGIC:  {remote: "FUSE", unsure: true},
}

func volumeOf(dir string) (volume, error) {
	var s unix.Statfs_t
	err := unix.Statfs(dir, &s)
	v := remote[uint32(s.Type)]
	v.free = s.Bavail * uint64(s.Frsize)
	return v, err
}

// inheritsGroup reports whether a new file takes its folder's group.
func inheritsGroup(dir fs.FileInfo) bool { return dir.Mode()&fs.ModeSetgid != 0 }

// aclGrants reports whether an access list names the account, or a group of its,
// with leave to read and write. A folder's default list is what new files get.
func aclGrants(path string, inherited bool, a account) bool {
	const header, entry, namedUser, namedGroup = 4, 8, 2, 8
	name, list := "system.posix_acl_access", make([]byte, 4096)
	if inherited {
		name = "system.posix_acl_default"
	}
	n, err := unix.Getxattr(path, name, list)
	for at := header; err == nil && at+entry <= n; at += entry {
		tag, may, id := list[at], list[at+2], binary.LittleEndian.Uint32(list[at+4:])
		if may&readWrite == readWrite && (tag == namedUser && id == a.uid || tag == namedGroup && a.in(id)) {
			return true
		}
	}
	return false
}
