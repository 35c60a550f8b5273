package text

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

const (
	tarBlock      = 512
	maxMemberName = 4096
)

// An archive is the scan of a zip or a tar. Its rows are numbered on from member to member.
type archive struct {
	*fileScan
	whole   *unpack.Reader // that the members lie in
	members int64          // that were taken for data
	hidden  string         // the first that was not, though it has content

	faults      []string // the first few
	faultCount  int
	firstAdvice advice.Code
}

// isData reports whether a member is read. The names that are skipped in a folder are skipped here.
func (a *archive) isData(name string, size int64) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	hidden := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part != "." && part != ".." && strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_") && !strings.Contains(part, "=")
	})
	base := strings.ToLower(path.Base(name))
	if hidden = hidden || path.Ext(base) == ".crc" || base == "thumbs.db" || base == "desktop.ini"; hidden && size > 0 && a.hidden == "" {
		a.hidden = name
	}
	return size > 0 && !hidden
}

// scanMember reads one member. It notes a fault in it, and returns only what ends the archive.
func (a *archive) scanMember(name string, m unpack.Member) error {
	if len(name) > maxMemberName {
		return a.note(name, chunks.Faultf("its name is longer than the limit of %d bytes", maxMemberName))
	}
	a.members++
	text, err := a.whole.Within(name, m)
	if err == nil {
		err = a.scanText(text, member{name: name, number: a.members, shared: a.whole.Layers()})
		text.Close()
	}
	if a.whole.Exhausted() || a.whole.Err() != nil && errors.Is(err, a.whole.Err()) {
		return inMember(name, err)
	}
	return a.note(name, err)
}

func inMember(name string, err error) error {
	if !isFault(err) {
		return err
	}
	return chunks.Faultf("in its member %.200q, %v", name, err)
}

// note keeps a fault of a member, and returns any other error.
func (a *archive) note(name string, err error) error {
	if !isFault(err) || a.failed {
		return err
	}
	if a.faultCount++; a.faultCount <= advice.MostNamed {
		a.faults = append(a.faults, inMember(name, err).Error())
	}
	if code := advice.Of(err); a.firstAdvice == "" && code != advice.SkipFile { // which would skip the good members too
		a.firstAdvice = code
	}
	return nil
}

// end returns the faults that were noted, with the one that stopped the reading, if any did.
func (a *archive) end(stop error) error {
	if a.failed || stop != nil && !isFault(stop) {
		return stop
	}
	if err := a.bundler.flush(); err != nil {
		return err
	}
	if more := a.faultCount - len(a.faults); more > 0 {
		a.faults = append(a.faults, fmt.Sprintf("%d more members cannot be read", more))
	}
	if stop != nil && !slices.Contains(a.faults, stop.Error()) {
		a.faults = append(a.faults, stop.Error())
	}
	switch {
	case a.faults != nil:
		return advice.With(a.firstAdvice, chunks.Faultf("%s", strings.Join(a.faults, "; ")))
	case a.members == 0 && a.hidden != "":
		return chunks.Faultf("none of its members is taken for data, since names that begin with _ or . are skipped, as %.200q is", a.hidden)
	}
	return nil
}

// isTar reports whether a text begins with a header whose checksum is right.
func isTar(head []byte) bool {
	if len(head) < tarBlock || bytes.IndexByte(head[:tarBlock], 0) < 0 {
		return false
	}
	_, err := tar.NewReader(bytes.NewReader(head)).Next()
	return err == nil || errors.Is(err, tar.ErrInsecurePath) || !errors.Is(err, tar.ErrHeader) && bytes.HasPrefix(head[257:], []byte("ustar"))
}

// scanTars reads archives that follow one another, as cat joins them, to the very end, where a checksum may be.
func (a *archive) scanTars() error {
	for {
		if err := a.scanTar(); err != nil {
			return err
		}
		if !a.whole.SkipFiller() {
			return a.whole.Err()
		}
		if !isTar(a.whole.Peek(headBytes)) {
			return chunks.Faultf("other data follows its tar archive, at byte %d", a.whole.Offset())
		}
	}
}

func (a *archive) scanTar() error {
	members := tar.NewReader(a.whole)
	for {
		end := (a.whole.Offset() + tarBlock - 1) / tarBlock * tarBlock
		header, err := members.Next()
		switch {
		case err == io.EOF && a.whole.Offset() > end: //nolint:errorlint // An error that wraps io.EOF is not the end.
			return nil // it has met the blocks of zeros that end an archive
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return a.tarFault(err)
		}
		content := tarContent{a, members}
		sparse := header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.size"] != "" || header.PAXRecords["GNU.sparse.realsize"] != ""
		switch {
		case !header.FileInfo().Mode().IsRegular() || !a.isData(header.Name, header.Size):
			err = nil
		case sparse: // its text is not where its bytes are
			err = a.note(header.Name, chunks.Faultf("it is stored as a sparse file, which is not read"))
		default:
			err = a.scanMember(header.Name, unpack.Member{Content: content, Offset: a.whole.Offset()})
		}
		if err == nil && !sparse {
			err = inMember(header.Name, a.passOver(content))
		}
		if err != nil {
			return err
		}
	}
}

// passOver reads what is left of a member, and forgets the checkpoints on the way.
func (a *archive) passOver(content io.Reader) error {
	for {
		_, err := io.CopyN(io.Discard, content, 1<<20)
		if a.whole.Compressed() {
			a.whole.Point(a.whole.Offset())
		}
		if err == io.EOF { //nolint:errorlint // An error that wraps io.EOF is not the end.
			return nil
		} else if err != nil {
			return err
		}
	}
}

// tarFault words an error of package tar, unless it only passes on one from below.
func (a *archive) tarFault(err error) error {
	switch {
	case a.whole.Err() != nil && errors.Is(err, a.whole.Err()):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return chunks.Faultf("its tar data is truncated: it ends early, at byte %d", a.whole.Offset())
	}
	return chunks.Faultf("its tar data cannot be read past byte %d: %v", a.whole.Offset(), err)
}

type tarContent struct {
	archive *archive
	member  io.Reader
}

func (c tarContent) Read(p []byte) (int, error) {
	n, err := c.member.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Readers end with io.EOF itself.
		err = c.archive.tarFault(err)
	}
	return n, err
}
