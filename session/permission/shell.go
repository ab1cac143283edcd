package permission

func (j *judgement) shell() {
	j.changes("the command is not proved to read")
	j.raise(unapproved, "", "The command needs approval.")
}
