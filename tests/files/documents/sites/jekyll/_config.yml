title: Walkies
