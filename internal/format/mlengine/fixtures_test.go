package mlengine_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/check/checktest"
)

func TestFixtures(t *testing.T) { checktest.Run(t) }
