//go:build !amd64 || purego

package format

func scanChunks(marks []int32, data []byte, base int32, d *Delimiters) (n, stop int) {
	return scanChunksGo(marks, data, base, d)
}
