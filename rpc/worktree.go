package rpc

func (s *server) worktreeMethods() map[string]handler { return nil }
