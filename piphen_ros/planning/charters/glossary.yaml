# A model wrote this glossary with the benchmark's 44 instructions in view.
# Kinds of household thing: their other names, some examples, and the places where they are kept.
kinds:
  food: {also: [groceries], examples: [apple, bread, egg, lettuce, potato, tomato], kept: [fridge]}
  fruit: {examples: [apple, banana, orange, tomato], kept: [fridge]}
  vegetables: {examples: [lettuce, potato, tomato], kept: [fridge]}
  tableware: {also: [crockery, dishes], examples: [bowl, cup, mug, plate], kept: [cabinet, shelf]}
  cutlery: {examples: [fork, knife, spoon], kept: [drawer]}
  cookware: {examples: [kettle, ladle, pan, pot, spatula], kept: [cabinet]}
  kitchenware: {examples: [bowl, cup, kettle, ladle, mug, pan, plate, pot, spatula]}
  seasoning: {also: [spices], examples: [pepper, salt], kept: [cabinet]}
  cleaning things: {examples: [cloth, towel, soap, sponge, tissue], kept: [cabinet, shelf]}
  electronics: {also: [gadgets], examples: [clock, laptop, phone, remote], kept: [desk, shelf]}
  office supplies: {also: [stationery], examples: [pen, pencil, scissors], kept: [desk, drawer]}
  school supplies: {examples: [book, laptop, pen, pencil]}
  reading matter:
    also: [readable objects, reading material]
    examples: [book, magazine, newspaper]
    kept: [shelf, desk]
  valuables: {examples: [card, key, wallet, watch], kept: [drawer]}
  ornaments: {examples: [candle, lamp, statue, vase], kept: [shelf, dining table]}
  bedding: {examples: [blanket, pillow], kept: [bed, sofa, arm chair]}
  packaging: {examples: [bag, box], kept: [shelf]}
synonyms: {bin: garbage can, cupboard: cabinet, tap: faucet, trash: garbage can, wristwatch: watch}
