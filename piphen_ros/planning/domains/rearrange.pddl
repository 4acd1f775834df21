; Moving objects between spots that may overlap. A spot is one object's outline in one place.
(define (domain rearrange)
  (:requirements :typing :adl)
  (:types item spot)
  (:predicates
    (at ?item - item ?spot - spot)
    (occupied ?spot - spot)
    (may-rest ?item - item ?spot - spot)
    (overlaps ?spot ?other - spot)  ; The two cannot both be occupied.
    (covers ?spot ?other - spot)    ; What is on the first lies on top of what is on the second.
    (follows ?spot ?other - spot))  ; The first is taken only once the second is.

  (:action move
    :parameters (?item - item ?from ?to - spot)
    :precondition (and
      (at ?item ?from)
      (may-rest ?item ?to)
      (not (occupied ?to))
      (forall (?spot - spot)
        (imply (or (overlaps ?spot ?to) (covers ?spot ?from)) (not (occupied ?spot))))
      (forall (?spot - spot) (imply (follows ?to ?spot) (occupied ?spot))))
    :effect (and
      (not (at ?item ?from)) (not (occupied ?from))
      (at ?item ?to) (occupied ?to))))
