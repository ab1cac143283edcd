package checkout

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	// maxObject is the largest object that is held in memory. Git streams larger ones.
	maxObject = 16 << 20
	// maxCached bounds one reader's delta bases.
	maxCached = 32 << 20
	// maxChain is above any depth that git writes; it stops a pack that loops.
	maxChain = 5000
)

var errTooLarge = errors.New("object is too large to hold in memory")

// A store is a repository's object folder. go-git's own storage loads every pack
// index whole, which on a long history costs more than the checkout; this one
// looks objects up in place and leaves their decoding to go-git. Its packs stay
// open, so a gc that deletes them does no harm.
type store struct {
	dir   string
	packs []*pack
}

type pack struct {
	index, data *os.File
	fanout      [256]uint32
}

// Layout of a version 2 pack index.
const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	namesStart = int64(len(indexMagic) + 256*4)
	hashSize   = 20
)

// openStore skips packs that it cannot read; their objects are then left to git.
func openStore(dir string) *store {
	s := &store{dir: dir}
	entries, _ := os.ReadDir(filepath.Join(dir, "pack"))
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".idx"); ok {
			if p, err := openPack(filepath.Join(dir, "pack", name)); err == nil {
				s.packs = append(s.packs, p)
			}
		}
	}
	return s
}

func openPack(name string) (p *pack, err error) {
	p = &pack{}
	if p.index, err = os.Open(name + ".idx"); err != nil {
		return nil, err
	}
	var head [namesStart]byte
	if _, err = io.ReadFull(p.index, head[:]); err == nil && string(head[:len(indexMagic)]) != indexMagic {
		err = errors.ErrUnsupported
	}
	if err == nil {
		p.data, err = os.Open(name + ".pack")
	}
	if err != nil {
		p.index.Close()
		return nil, err
	}
	for i := range p.fanout {
		p.fanout[i] = binary.BigEndian.Uint32(head[len(indexMagic)+4*i:])
	}
	return p, nil
}

func (s *store) close() {
	for _, p := range s.packs {
		p.index.Close()
		p.data.Close()
	}
}

// find returns the object's offset in the pack, or 0.
func (p *pack) find(h plumbing.Hash) int64 {
	var first int64
	if h[0] > 0 {
		first = int64(p.fanout[h[0]-1])
	}
	var buf [hashSize]byte
	read := func(n int, at int64) []byte {
		if _, err := p.index.ReadAt(buf[:n], at); err != nil {
			clear(buf[:])
		}
		return buf[:n]
	}
	i, found := sort.Find(int(int64(p.fanout[h[0]])-first), func(i int) int {
		return bytes.Compare(h[:], read(hashSize, namesStart+(first+int64(i))*hashSize))
	})
	if !found {
		return 0
	}
	count := int64(p.fanout[255])
	offsets := namesStart + count*(hashSize+4)
	offset := int64(binary.BigEndian.Uint32(read(4, offsets+(first+int64(i))*4)))
	if large := offset - 1<<31; large >= 0 {
		return int64(binary.BigEndian.Uint64(read(8, offsets+count*4+large*8)))
	}
	return offset
}

// A reader reads a store for one goroutine.
type reader struct {
	*store
	scanners map[*pack]*packfile.Scanner
	bases    map[place][]byte
	cached   int
}

type place struct {
	pack   *pack
	offset int64
}

func (s *store) reader() *reader {
	return &reader{store: s, scanners: map[*pack]*packfile.Scanner{}, bases: map[place][]byte{}}
}

// read returns an object's content, checked against its name.
func (r *reader) read(kind plumbing.ObjectType, h plumbing.Hash) ([]byte, error) {
	data, err := r.lookup(h)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, h, err)
	}
	sum := newSum(kind, int64(len(data)))
	sum.Write(data)
	if !bytes.Equal(sum.Sum(nil), h[:]) {
		return nil, fmt.Errorf("%s %s is corrupt", kind, h)
	}
	return data, nil
}

func (r *reader) lookup(h plumbing.Hash) ([]byte, error) {
	for _, p := range r.packs {
		if offset := p.find(h); offset > 0 {
			return r.unpack(place{p, offset}, 0)
		}
	}
	name := h.String()
	f, err := os.Open(filepath.Join(r.dir, name[:2], name[2:]))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	loose, err := objfile.NewReader(f)
	if err != nil {
		return nil, err
	}
	defer loose.Close()
	_, size, err := loose.Header()
	if err != nil {
		return nil, err
	}
	return readSized(loose, size)
}

func readSized(r io.Reader, size int64) ([]byte, error) {
	if size < 0 || size > maxObject {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, err
}

func (r *reader) unpack(at place, depth int) ([]byte, error) {
	if data, ok := r.bases[at]; ok {
		return data, nil
	}
	if depth > maxChain || at.offset <= 0 {
		return nil, packfile.ErrInvalidDelta
	}
	header, data, err := r.inflate(at)
	if err == nil && header.Type.IsDelta() {
		from := place{at.pack, header.OffsetReference}
		if header.Type == plumbing.REFDeltaObject {
			from.offset = at.pack.find(header.Reference)
		}
		var base []byte
		if base, err = r.unpack(from, depth+1); err == nil {
			data, err = packfile.PatchDelta(base, data)
		}
	}
	if err == nil && depth > 0 {
		if r.cached += len(data); r.cached > maxCached {
			clear(r.bases)
			r.cached = len(data)
		}
		r.bases[at] = data
	}
	return data, err
}

func (r *reader) inflate(at place) (*packfile.ObjectHeader, []byte, error) {
	scanner := r.scanners[at.pack]
	if scanner == nil {
		scanner = packfile.NewScanner(io.NewSectionReader(at.pack.data, 0, 1<<62))
		r.scanners[at.pack] = scanner
	}
	header, err := scanner.SeekObjectHeader(at.offset)
	if err != nil {
		return nil, nil, err
	}
	content, err := scanner.ReadObject()
	if err != nil {
		return nil, nil, err
	}
	defer content.Close()
	data, err := readSized(content, header.Length)
	return header, data, err
}
