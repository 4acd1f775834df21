# The instructions are those of MAP-THOR: Nayak et al., "Long-Horizon Planning for Multi-Agent
# Robots in Partially Observable Environments", NeurIPS 2024, appendix C. The rest is ours.
# Only the layouts and the checker read this file. A planner is given `say` alone.
rooms:
  kitchen:
    fixtures: >-
      Fridge CounterTop CounterTop DiningTable SinkBasin Faucet StoveBurner StoveBurner StoveKnob
      StoveKnob StoveKnob StoveKnob Microwave Toaster CoffeeMachine GarbageCan Drawer Drawer Drawer
      Cabinet Cabinet Cabinet LightSwitch
    items: >-
      Apple Bread Lettuce Tomato Potato Egg Bowl Plate Mug Pot Pan Fork Spoon ButterKnife SaltShaker
      PepperShaker PaperTowelRoll SoapBottle
  living room:
    fixtures: Sofa ArmChair DiningTable Desk Shelf Drawer Drawer GarbageCan Door LightSwitch
    items: >-
      Laptop Book Newspaper Pen Pencil RemoteControl CellPhone KeyChain Watch CreditCard TissueBox
      Box Vase Statue Pillow Bowl Plate DeskLamp
abilities:
  receptacle: >-
    Fridge CounterTop DiningTable SinkBasin StoveBurner Microwave Toaster CoffeeMachine GarbageCan
    Drawer Cabinet Sofa ArmChair Desk Shelf Door Box Bowl
  openable: Fridge Microwave Drawer Cabinet
  toggleable: Faucet StoveKnob Microwave Toaster CoffeeMachine LightSwitch DeskLamp
  sliceable: Apple Bread Lettuce Tomato Potato Egg
  dirtyable: Bowl Plate Mug Pot Pan Apple Tomato
proper:
  Apple Lettuce Tomato: Fridge
  Mug Plate PaperTowelRoll: Cabinet Shelf
  Fork Spoon KeyChain Watch CreditCard: Drawer
  Book Newspaper Laptop Pen Pencil RemoteControl: Desk Shelf Drawer
  Statue Vase: Shelf DiningTable
  Pillow: ArmChair Sofa
tasks:
  - [
      {say: "Put bread, lettuce, and a tomato in the fridge", put: {Fridge: Bread Lettuce Tomato}},
      {say: Put the pots and pans on the stove burners, more: Pot, put: {StoveBurner: Pot Pan}},
      {say: Slice the bread and tomato and crack the egg, make: {sliced: Bread Tomato Egg}},
      {say: "Put the butter knife, bowl, and mug in the sink", put: {SinkBasin: ButterKnife Bowl Mug}},
      {say: Turn off the faucet and light if either is on, make: {"off": Faucet LightSwitch}},
      {say: "Put the tissue box, keys, and plate in the box", room: living room, put: {Box: TissueBox KeyChain Plate}},
      {say: "Put the computer, book, and pen on the couch", room: living room, put: {Sofa: Laptop Book Pen}},
      {say: Put the bowl and tissue box on the table, room: living room, put: {DiningTable: Bowl TissueBox}},
      {say: Put apple in fridge and switch off the light, put: {Fridge: Apple}, make: {"off": LightSwitch}},
      {say: Put the watch and Keychain inside the drawer, room: living room, put: {Drawer: Watch KeyChain}},
      {say: "Wash the bowl, mug, pot, and pan", make: {clean: Bowl Mug Pot Pan}},
      {say: Put the Box on the sofa and the bowl in the box, room: living room, put: {Sofa: Box, Box: Bowl}},
    ]
  - [
      {say: Open all the drawers, more: Drawer Drawer, make: {open: Drawer}},
      {say: Open all the cabinets, more: Cabinet, make: {open: Cabinet}},
      {say: Turn on all the stove knobs, make: {"on": StoveKnob}},
      {say: Put all the vases on the table, room: living room, more: Vase Vase, put: {DiningTable: Vase}},
      {say: Put all the potatoes in the bowl, more: Potato Potato, put: {Bowl: Potato}},
      {say: Put all pencils and pens in the box, room: living room, more: Pen Pencil, put: {Box: Pen Pencil}},
      {say: Move all lamps next to the door, room: living room, more: DeskLamp, put: {Door: DeskLamp}},
      {say: Turn off all light switches, room: living room, more: LightSwitch LightSwitch, make: {"off": LightSwitch}},
      {say: Turn on all light switches, more: LightSwitch LightSwitch, make: {"on": LightSwitch}},
    ]
  - [
      {say: Put all groceries in the fridge, put: {Fridge: Tomato Bread Apple Potato Lettuce Egg}},
      {say: Put all shakers in the closest drawer, closest: true, put: {Drawer: SaltShaker PepperShaker}},
      {say: Put all tableware on the countertop, put: {CounterTop: Bowl Plate Mug}},
      {say: Put all food on the countertop, put: {CounterTop: Tomato Bread Apple Potato Lettuce Egg}},
      {say: Put all school supplies on the couch, room: living room, put: {Sofa: Pen Pencil Laptop Book}},
      {say: Put all kitchenware in the cardboard box, room: living room, put: {Box: Bowl Plate}},
      {say: Put all silverware in the sink, put: {SinkBasin: Fork Spoon ButterKnife}},
      {say: Move everything on the table to the desk, room: living room, source: DiningTable,
       put: {Desk: Laptop Pencil Pen Plate CreditCard Book Newspaper}},
      {say: "Slice the lettuce, trash the mug and switch off the light",
       put: {GarbageCan: Mug}, make: {sliced: Lettuce, "off": LightSwitch}},
      {say: Put all electronics on the couch, room: living room, put: {Sofa: Laptop CellPhone RemoteControl}},
      {say: Make a dish by microwaving eggs and tomato, put: {Microwave: Egg Tomato}, make: {"on": Microwave}},
      {say: Put all readable objects on the sofa, room: living room, put: {Sofa: Book Newspaper}},
      {say: Wash all fruits, more: Apple, make: {clean: Apple Tomato}},
    ]
  - [
      {say: Clear the floor by placing items at their appropriate positions, room: living room,
       source: Floor, tidy: Book Pillow KeyChain Vase},
      {say: Clear the table by placing the items in their appropriate positions,
       source: DiningTable, tidy: Apple Tomato Fork Spoon Plate},
      {say: Clear the countertop by placing items in their appropriate positions,
       source: CounterTop, tidy: Lettuce Mug PaperTowelRoll},
      {say: Clear the desk by placing the items in other appropriate positions, room: living room,
       source: Desk, tidy: Statue Watch RemoteControl},
      {say: Clear the table by placing the items in other appropriate positions, room: living room,
       source: DiningTable, tidy: Book CreditCard Laptop Plate Newspaper Pen Pencil},
      {say: Clear the couch by placing the items in other appropriate positions, room: living room,
       source: Sofa, tidy: Pillow},
      {say: Make the living room dark, room: living room, make: {"off": LightSwitch DeskLamp}},
      {say: Make a mug of coffee and toast the bread,
       put: {CoffeeMachine: Mug, Toaster: BreadSliced}, make: {sliced: Bread, "on": CoffeeMachine Toaster}},
      {say: Trash all groceries, put: {GarbageCan: Tomato Bread Apple Potato Lettuce Egg}},
      {say: Slice all sliceable objects, make: {sliced: Apple Bread Lettuce Tomato Potato Egg}},
    ]
# The same tasks in a model's words, in the same order. Never fit the reader to these.
reworded:
  - Can you place a tomato, the lettuce and the bread inside the fridge?
  - Move all the pans and pots onto the burners
  - Crack the egg, then slice the tomato and the loaf
  - Take the mug, the bowl and the butter knife to the sink
  - Shut off the faucet and the light
  - Stick the plate, the key chain and the tissue box in the box
  - Bring the pen, the book and the laptop over to the couch, please
  - I want the tissue box and the bowl on the dining table
  - Turn off the light after you put the apple in the refrigerator
  - Stow the keys and the watch in the drawer
  - Give the pan, the pot, the mug and the bowl a wash
  - Put the bowl into the box and the box onto the sofa
  - Pull open each drawer
  - Please open the kitchen cabinets
  - Switch every stove knob on
  - Set each vase on the dining table
  - Collect all of the potatoes into the bowl
  - All the pens and pencils should go in the box
  - Bring every lamp to the door
  - Turn each light switch off
  - Flip on all of the light switches
  - Refrigerate the groceries
  - Store both shakers in the nearest drawer
  - Place the plates, bowls and mugs on the kitchen counter
  - Lay all of the food out on the countertop
  - Bring the school things to the sofa
  - Pack the dishes in the box
  - Leave all the flatware in the sink
  - Transfer the items on the table onto the desk
  - Throw out the mug, chop the lettuce and turn the light off
  - Put every electronic device on the sofa
  - Microwave the tomato and the eggs
  - Move the books and newspapers to the couch
  - Rinse off the fruit
  - Pick everything up off the floor and put it away
  - Tidy up the dining table
  - Clear off the counter
  - Put away the things that are on the desk
  - Clear everything off the table
  - Tidy the couch
  - Darken the room
  - Make some toast and a cup of coffee
  - Throw away all of the food
  - Chop up all the food
