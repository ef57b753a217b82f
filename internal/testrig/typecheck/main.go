// Command typecheck says whether a package and all that it imports would compile without cgo, for the system that
// GOOS and GOARCH name in its arguments. It checks their types and makes no code, which is far quicker than a build.
//
//	typecheck GOOS GOARCH PACKAGE
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
)

// A listed package is what go list says of one. It comes after those that it imports.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Standard        bool
}

// An importer has the packages that have been checked, as one more package names them.
type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (i importer) Import(path string) (*types.Package, error) {
	if renamed, found := i.renamed[path]; found {
		path = renamed
	}
	if i.checked[path] == nil {
		return nil, errors.New("it has not been checked")
	}
	return i.checked[path], nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: typecheck GOOS GOARCH PACKAGE")
	}
	debug.SetGCPercent(400) // nearly all that it allocates stays in use
	if err := checkAll(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func checkAll(system, architecture, root string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Standard", root)
	list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	files, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		// The standard library is known to compile everywhere, so only its declarations are needed.
		config := types.Config{Importer: importer{checked, p.ImportMap}, Sizes: types.SizesFor("gc", architecture), IgnoreFuncBodies: p.Standard}
		if checked[p.ImportPath], err = p.check(&config, files); err != nil {
			return err
		}
	}
	return nil
}

func (p *listed) check(config *types.Config, files *token.FileSet) (*types.Package, error) {
	parsed := make([]*ast.File, len(p.GoFiles))
	for i, name := range p.GoFiles {
		var err error
		if parsed[i], err = parser.ParseFile(files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
	}
	return config.Check(p.ImportPath, files, parsed, nil)
}
