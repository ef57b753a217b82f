package probeserver

import (
	"context"
	"fmt"
	"net"
)

func dial(ctx context.Context, endpoint string) (*net.UnixConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", endpoint)
	if err != nil {
		return nil, fmt.Errorf("%w; is the collector running, with this as its cuda::endpoint?", err)
	}
	return conn.(*net.UnixConn), nil
}

func refused(why string) error { return fmt.Errorf("the collector refused: %s", why) }
