// Package esapi has the types that Jaeger names of Elasticsearch's API.
package esapi

import "io"

// Indices belong to a client, of which none is made.
type Indices struct {
	PutIndexTemplate func(name string, body io.Reader) (*Response, error)
}

// A Response is never received.
type Response struct{ StatusCode int }
