package blobstore

import (
	"context"
	"errors"

	"gocloud.dev/blob"
)

func (s *Store) openS3(context.Context, Options) error { return errors.ErrUnsupported }
func (s *Store) openGCS(Options) error                 { return errors.ErrUnsupported }
func (s *Store) adoptS3(*blob.Bucket, Options) bool    { return false }
func (s *Store) adoptGCS(*blob.Bucket, Options) bool   { return false }
