export default {title: "Walkies"};
