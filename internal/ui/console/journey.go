package console

import (
	"fmt"

	"github.com/sluice-engine/sluice/internal/base/link"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// journeyPath returns the path of the journey that a delivery is part of.
func journeyPath(id message.ID) string { return link.Delivery(id) + "/journey" }

type journeyPage struct {
	First    legView
	Timeline []ops.Event
}

// A legView is an [ops.Leg], and the delivery from whose page the person has come.
type legView struct {
	*ops.Leg
	Asked message.ID
}

// Then returns the view of a leg that follows from this one.
func (l legView) Then(next *ops.Leg) legView { return legView{next, l.Asked} }

func showJourney(v *visit) error {
	id, err := v.deliveryID()
	if err != nil {
		return err
	}
	journey, err := v.services.Deliveries.Journey(v.ctx, id)
	if err != nil {
		return err
	}
	p := page{Title: fmt.Sprint("Journey of message ", journey.First.ID), Lead: "From its source to each of its deliveries.", Section: "/deliveries"}
	return render(v, "journey", p, journeyPage{legView{journey.First, id}, journey.Timeline})
}
