package web

import (
	"fmt"
	"path"
	"strings"
	"sync"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// script is the module that the page loads.
const script = "assets/app.js"

// bundledScript is the script joined with all that it imports. A browser takes
// milliseconds over each module, even from its cache, and a round trip without it.
var bundledScript = sync.OnceValues(func() ([]byte, error) {
	result := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{script}, Bundle: true, Format: esbuild.FormatESModule, Charset: esbuild.CharsetUTF8,
		Plugins: []esbuild.Plugin{{Name: "embedded", Setup: readEmbedded}},
	})
	if len(result.Errors) > 0 {
		return nil, fmt.Errorf("bundle the web UI: %s", esbuild.FormatMessages(result.Errors, esbuild.FormatMessagesOptions{}))
	}
	return result.OutputFiles[0].Contents, nil
})

// readEmbedded has esbuild find modules among the embedded files. Those that a page imports only when it needs them stay apart.
func readEmbedded(build esbuild.PluginBuild) {
	build.OnResolve(esbuild.OnResolveOptions{Filter: ".*"}, func(args esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
		name := path.Join(path.Dir(args.Importer), args.Path)
		if args.Kind == esbuild.ResolveJSDynamicImport {
			return esbuild.OnResolveResult{Path: "." + strings.TrimPrefix(name, path.Dir(script)), External: true}, nil
		}
		return esbuild.OnResolveResult{Path: name, Namespace: "embedded"}, nil
	})
	build.OnLoad(esbuild.OnLoadOptions{Filter: ".*"}, func(args esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
		content, err := files.ReadFile(args.Path)
		return esbuild.OnLoadResult{Contents: new(string(content))}, err
	})
}
