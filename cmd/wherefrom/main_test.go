package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"wherefrom": main}) }

// TestScripts runs testdata/*.txtar. Beside testscript's own commands they have:
//
//	sample NAME...       writes those of testkit's samples
//	await FILE           waits until the file is there and not empty
//	setenv NAME PATTERN  sets a variable to the pattern's group in the last output
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("WHEREFROM_DATA_DIR", filepath.Join(env.WorkDir, "data"))
			env.Setenv("WHEREFROM_LISTEN", "127.0.0.1:0")
			env.Setenv("SHOP", testkit.ShopID)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sample": func(ts *testscript.TestScript, _ bool, names []string) {
				for _, name := range names {
					ts.Check(os.WriteFile(ts.MkAbs(name), testkit.Sample(t, name), 0o600))
				}
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(time.Minute); readLine(ts.MkAbs(args[0])) == ""; time.Sleep(10 * time.Millisecond) {
					if time.Now().After(deadline) {
						ts.Fatalf("%s did not appear", args[0])
					}
				}
			},
			"setenv": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("the output does not match %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
		},
	})
}
