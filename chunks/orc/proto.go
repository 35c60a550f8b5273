package orc

import "google.golang.org/protobuf/encoding/protowire"

// A field is one field of a protocol buffer message.
type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
	packed bool // bytes is set, not number
}

// A protoParser reads ORC's metadata, and remembers whether any was malformed.
type protoParser struct{ malformed bool }

// fields yields a message's varint and length-delimited fields.
func (p *protoParser) fields(message []byte) func(func(field) bool) {
	return func(yield func(field) bool) {
		for len(message) > 0 && !p.malformed {
			id, kind, n := protowire.ConsumeField(message)
			if n < 0 {
				p.malformed = true
				return
			}
			_, _, tag := protowire.ConsumeTag(message)
			f, body := field{id: id}, message[tag:n]
			message = message[n:]
			switch kind {
			case protowire.VarintType:
				f.number, _ = protowire.ConsumeVarint(body)
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(body)
				f.packed = true
			default:
				continue
			}
			if !yield(f) {
				return
			}
		}
	}
}

// numbers sets into[i] to the message's field i+1, for those that it has.
func (p *protoParser) numbers(message []byte, into ...*int64) {
	for f := range p.fields(message) {
		if int(f.id) <= len(into) {
			*into[f.id-1] = p.size(f.number)
		}
	}
}

// size returns n, which must be small enough that adding a few cannot overflow.
func (p *protoParser) size(n uint64) int64 {
	if n > 1<<60 {
		p.malformed = true
		return 0
	}
	return int64(n)
}

// repeated yields the numbers of a repeated field, packed or not.
func (p *protoParser) repeated(f field) func(func(uint64) bool) {
	return func(yield func(uint64) bool) {
		if !f.packed {
			yield(f.number)
		}
		for rest := f.bytes; len(rest) > 0; {
			number, n := protowire.ConsumeVarint(rest)
			p.malformed = p.malformed || n < 0
			if n < 0 || !yield(number) {
				return
			}
			rest = rest[n:]
		}
	}
}
