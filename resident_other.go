//go:build !linux

package gpureceiver

func releaseStartupPages() {}
