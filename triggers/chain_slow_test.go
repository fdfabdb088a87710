//go:build slow

package triggers_test

import "testing"

func TestAThousandDayChainRebuildsInAThousandExecutions(t *testing.T) { rebuildChain(t, 1000) }
