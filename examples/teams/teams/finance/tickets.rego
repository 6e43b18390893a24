# These rules are asked only about requests in root.finance.
package authzd.custom

deny contains "work on the ledger needs a tag such as ticket=FIN-1" if {
	input.action == "submit"
	input.queue == "root.finance.ledger"
	not has_ticket
}

has_ticket if {
	some tag in input.application.tags
	startswith(tag, "ticket=")
}
