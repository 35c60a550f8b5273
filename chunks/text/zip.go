package text

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	// maxZipDirectory bounds the list of members, which is held in memory. It has room for about 300,000.
	maxZipDirectory = 32 << 20
	zipEncrypted    = 1
)

var (
	zipCodecs        = map[uint16]unpack.Codec{zip.Store: 0, zip.Deflate: unpack.Deflate, 12: unpack.Bzip2, 93: unpack.Zstd, 95: unpack.Xz}
	otherZipMethods  = map[uint16]string{9: " (Deflate64)", 14: " (LZMA)", 98: " (PPMd)"}
	errLongDirectory = chunks.Faultf("its list of members is longer than the limit of %d MiB", maxZipDirectory>>20)
)

// documents are the members by which zip files that are no archives of data are known.
var documents = map[string]string{
	"[Content_Types].xml":    "an Excel (xlsx) or other Office file, which is not read: save it as CSV",
	"META-INF/manifest.xml":  "an OpenDocument file, which is not read: save it as CSV",
	"META-INF/container.xml": "an e-book, which is not read",
	"META-INF/MANIFEST.MF":   "a Java archive (jar), which is not read",
}

func isZip(head []byte) bool {
	return slices.ContainsFunc([]string{"PK\x03\x04", "PK\x05\x06", "PK\x06\x06", "PK\x07\x08"}, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

func (a *archive) scanZip(f chunks.File, head []byte) error {
	file := &windowed{ctx: a.ctx, file: f, allowed: maxZipDirectory}
	directory, err := zip.NewReader(file, f.Size())
	switch {
	case file.err != nil:
		return file.err
	case err != nil && bytes.Contains(head, []byte("[Content_Types].xml")):
		return chunks.Faultf("it is %s", documents["[Content_Types].xml"])
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return chunks.Faultf("it begins as a zip archive but its list of members cannot be read, so it may be truncated or be one part of several")
	}
	file.allowed = -1
	room := uint64(f.Size())
	for _, m := range directory.File {
		switch {
		case documents[m.Name] != "":
			return chunks.Faultf("it is %s", documents[m.Name])
		case m.CompressedSize64 > room:
			return chunks.Faultf("its members take more bytes than it has, so it is damaged or one part of several")
		}
		room -= m.CompressedSize64
	}
	a.whole.Allow(f.Size())
	for _, m := range directory.File {
		if err := a.scanZipMember(file, m); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) scanZipMember(file *windowed, m *zip.File) error {
	name := m.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	codec, supported := zipCodecs[m.Method]
	switch {
	case !m.Mode().IsRegular() || !a.isData(name, int64(min(m.UncompressedSize64, 1))):
		return nil
	case m.Flags&zipEncrypted != 0:
		return a.note(name, chunks.Faultf("the data is encrypted"))
	case !supported:
		return a.note(name, chunks.Faultf("the data is compressed by method %d%s, which is not read", m.Method, otherZipMethods[m.Method]))
	}
	offset, err := m.DataOffset()
	if file.err != nil {
		return file.err
	} else if err != nil {
		return a.note(name, chunks.Faultf("the header is damaged"))
	}
	content := io.NewSectionReader(file, offset, int64(m.CompressedSize64))
	return a.scanMember(name, unpack.Member{Content: content, Offset: offset, Codec: codec, Checksum: &m.CRC32})
}

// windowed is an io.ReaderAt that fetches more at a time the longer it is read in order. It is for one goroutine.
type windowed struct {
	ctx     context.Context
	file    chunks.File
	allowed int64 // what may still be read, unless it is negative
	err     error // which package zip may take for a fault, or pass over

	offset int64
	window []byte
}

func (w *windowed) ReadAt(p []byte, offset int64) (n int, err error) {
	const least, most = 128 << 10, 8 << 20
	if w.allowed >= 0 {
		if w.allowed -= int64(len(p)); w.allowed < 0 {
			w.err = errLongDirectory
		}
	}
	for ; n < len(p) && w.err == nil; offset = w.offset + int64(len(w.window)) {
		if offset < 0 || offset >= w.file.Size() {
			return n, io.EOF
		}
		if past := offset - w.offset - int64(len(w.window)); offset < w.offset || past >= 0 {
			size := int64(least)
			if past >= 0 && past < least {
				size = min(max(4*int64(len(w.window)), least), most)
			}
			var parts [][]byte
			if parts, w.err = w.file.ReadRanges(w.ctx, []wire.Range{{Offset: offset, Length: min(size, w.file.Size()-offset)}}); w.err != nil {
				break
			}
			w.offset, w.window = offset, parts[0]
		}
		n += copy(p[n:], w.window[offset-w.offset:])
	}
	return n, w.err
}
