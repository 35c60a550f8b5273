package main

import "encoding/binary"

const guidSize = 36

// guid returns the n-th of a sequence of distinct GUIDs that look random, so
// that any row's id is known without keeping it.
func guid(n int) string { return string(appendGUID(nil, n)) }

// absentGUID returns one that no lake holds.
func absentGUID(n int) string { return guid(-1 - n) }

func appendGUID(dst []byte, n int) []byte {
	high := scramble(uint64(n) + 1)
	low := scramble(high)
	first, second, third, fourth := hex8(uint32(high>>32)), hex8(uint32(high)), hex8(uint32(low>>32)), hex8(uint32(low))
	const dash = '-'
	be := binary.BigEndian
	dst = append(be.AppendUint64(dst, first), dash)
	dst = append(be.AppendUint32(dst, uint32(second>>32)), dash)
	dst = append(be.AppendUint32(dst, '4'<<24|uint32(second)&0xffffff), dash)
	dst = append(be.AppendUint32(dst, uint32(third>>32)), dash)
	return be.AppendUint64(be.AppendUint32(dst, uint32(third)), fourth)
}

// scramble is the finalizer of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// hex8 returns eight hex digits, one in each byte. With encoding/hex, making a
// billion GUIDs would be a large share of the time to index them.
func hex8(n uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * ones)
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'9'-1)
}

// spread returns the i-th of an endless sample of the numbers below n.
func spread(i, n int) int { return int(scramble(uint64(i)+1) % uint64(n)) }
