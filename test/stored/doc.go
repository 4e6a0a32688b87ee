// Package stored has only tests. They open what each release has stored: every
// folder of testdata was written by one, and must never change. A release that
// changes a format adds a folder:
//
//	go test ./test/stored -write NAME
package stored
