// Command release builds the archives of a release, and their checksums. It needs only Go.
//
//	go run ./cmd/release [-platforms linux/amd64,...] [-out dist] VERSION
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// A version goes into file names and the linker's flags.
var validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]*$`)

type release struct {
	version, out string
	platforms    []string
	built        time.Time
}

func main() {
	r, err := parseArguments(os.Args[1:])
	if err == nil {
		err = r.build()
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func parseArguments(args []string) (*release, error) {
	flags := flag.NewFlagSet("go run ./cmd/release [flags] VERSION", flag.ContinueOnError)
	platforms := flags.String("platforms", strings.Join(allPlatforms, ","), "the platforms to build for")
	out := flags.String("out", "dist", "the directory to write to")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() != 1 {
		return nil, errors.New("give one VERSION, such as v0.1.0, after any flags")
	}
	r := &release{version: flags.Arg(0), out: *out, built: time.Now().UTC().Truncate(time.Second)}
	if !validVersion.MatchString(r.version) {
		return nil, fmt.Errorf("VERSION %q: use letters, digits and . + _ -, as in v0.1.0", r.version)
	}
	r.platforms = slices.Compact(slices.Sorted(strings.SplitSeq(*platforms, ",")))
	for _, platform := range r.platforms {
		if !slices.Contains(allPlatforms, platform) {
			return nil, fmt.Errorf("-platforms: %q is not one of %s", platform, strings.Join(allPlatforms, ", "))
		}
	}
	return r, nil
}

func (r *release) build() error {
	manual, err := readManual(os.DirFS("."))
	if err != nil {
		return fmt.Errorf("%w: run this in the root of the repository", err)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range r.platforms {
		name, archive, err := r.archive(platform, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := r.write(name, archive); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return r.write("tidemark_"+r.version+"_checksums.txt", checksums)
}

func (r *release) archive(platform string, manual []file) (name string, archive []byte, err error) {
	system, arch, _ := strings.Cut(platform, "/")
	binary, err := r.compile(system, arch)
	if err != nil {
		return "", nil, err
	}
	program, extension, pack := "connect", ".tar.gz", packTarGz
	if system == "windows" {
		program, extension, pack = "connect.exe", ".zip", packZip
	}
	folder := strings.Join([]string{"tidemark", r.version, system, arch}, "_")
	archive, err = pack(folder, append([]file{{program, 0o755, binary}}, manual...), r.built)
	return folder + extension, archive, err
}

func (r *release) compile(system, arch string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "tidemark-release")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	path := filepath.Join(scratch, "connect")
	linkerFlags := fmt.Sprintf("-s -w -X main.version=%s -X main.built=%s", r.version, r.built.Format(time.RFC3339))
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-pgo=cmd/release/connect.pgo", "-ldflags", linkerFlags, "-o", path, "./cmd/connect")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	return os.ReadFile(path)
}

func (r *release) write(name string, content []byte) error {
	path := filepath.Join(r.out, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}
