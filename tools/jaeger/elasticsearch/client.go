// Package elasticsearch stands in for Elasticsearch's client in the Jaeger that the tests run, which keeps its traces
// in memory. The real client is a third of all the time that Jaeger takes to compile. This has only the names that Jaeger uses.
package elasticsearch

import (
	"errors"
	"net/http"

	"github.com/elastic/go-elasticsearch/v9/esapi"
)

// Config is never read.
type Config struct {
	Addresses                                 []string
	Username, Password                        string
	DiscoverNodesOnStart, CompressRequestBody bool
	Header                                    http.Header
	Transport                                 http.RoundTripper
}

// A Client is never made.
type Client struct{ Indices *esapi.Indices }

// NewClient always fails.
func NewClient(Config) (*Client, error) {
	return nil, errors.New("this Jaeger was built for gpuspan's tests, without Elasticsearch; use its memory storage")
}
